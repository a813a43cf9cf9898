"""A running `mcta airflow`, used through its REST API."""

import json
import signal
import subprocess
import time
from contextlib import contextmanager

import httpx
import psutil

from tests.servers import free_port, wait_until

# Generous, since a passing test never waits it out.
PATIENCE = 900


def eventually(ready):
    """It asks once a second, to leave the cores to Airflow."""
    return wait_until(lambda: ready() or time.sleep(1), PATIENCE)


class Airflow:
    def __init__(self, process, port, home):
        self.process, self.url, self.home = process, f"http://127.0.0.1:{port}", home
        self.password = json.loads((home / "passwords.json").read_text())["admin"]
        self.client = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        login = self.client.post("/auth/token", json={"username": "admin", "password": self.password})
        self.client.headers["Authorization"] = f"Bearer {login.json()['access_token']}"
        eventually(lambda: len(self.ask("dags")["dags"]) >= 2)

    def ask(self, path, method="GET", **options):
        response = self.client.request(method, f"/api/v2/{path}", **options)
        assert response.is_success, response.text
        return response.json()

    def parse_again(self):
        self.ask(f"parseDagFile/{self.ask('dags/mcta_daily')['file_token']}", "PUT")

    def runs(self, run_type, dag="mcta_daily"):
        return self.ask(f"dags/{dag}/dagRuns", params={"run_type": run_type, "order_by": "id"})["dag_runs"]

    def trigger(self, dag="mcta_daily", **form):
        return self.ask(f"dags/{dag}/dagRuns", "POST", json={"logical_date": None, "conf": form})

    def tasks(self, run):
        found = self.ask(f"{path_of(run)}/taskInstances", params={"limit": 100})["task_instances"]
        return {task["task_id"]: task for task in found}

    def wait(self, run):
        """Its final state."""
        return eventually(lambda: {self.ask(path_of(run))["state"]} & {"success", "failed"}).pop()

    def processes(self):
        return [psutil.Process(self.process.pid), *psutil.Process(self.process.pid).children(recursive=True)]


def path_of(run):
    return f"dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}"


@contextmanager
def running_airflow(command, home, **options):
    port = free_port()
    with subprocess.Popen(
        [*command, f"--port={port}"], stdout=subprocess.PIPE, text=True, **options
    ) as process:
        try:
            assert any(line.startswith("Airflow is at") for line in process.stdout)
            yield Airflow(process, port, home / "airflow")
        finally:
            process.send_signal(signal.SIGTERM)
            process.wait(60)
