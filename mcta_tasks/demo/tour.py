"""Made-up logs, taken through the daily DAG in a home of their own."""

import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from subprocess import Popen

from mcta_tasks.demo.local_airflow import airflow_environment, migrate, only_one
from mcta_tasks.demo.logs import write_demo_logs
from mcta_tasks.demo.processes import supervised
from mcta_tasks.errors import MctaError
from mcta_tasks.permissions import make_folder
from mcta_tasks.settings import Settings
from mcta_tasks.shipped_files import SHIPPED
from mcta_tasks.store import open_place

MARK = "made-by-mcta-demo"
FINISHED = re.compile(r"^mcta finished: (.+)\n", re.MULTILINE)


def place_demo_logs(url: str, today: date) -> int:
    """Write the files that the place lacks, and count them."""
    place = open_place(url)
    with tempfile.TemporaryDirectory() as name:
        write_demo_logs(folder := Path(name), today, sources=True)
        files = (file for file in sorted(folder.rglob("*")) if file.is_file())
        return sum(place.create(file.relative_to(folder).as_posix(), file.read_bytes()) for file in files)


def run_demo(home: Path, today: date) -> Iterator[str]:
    """Yields each stage as it is done."""
    make_folder(home.parent)
    with only_one(home.with_suffix(".lock"), f"A demo is already running in {home}."):
        _empty(home)
        write_demo_logs(home, today, sources=True)
        yield "Make up 90 days of listening"
        with supervised(home / "airflow" / "logs", _environment(home)) as processes:
            # While Airflow starts, another core compiles the kernels, by a run that is thrown away.
            rehearsal = ["run", str(home / "logs"), "--set", f"home={home / 'rehearsal'}"]
            processes.start("rehearsal", [sys.executable, "-P", "-m", "mcta_tasks", *rehearsal])
            migrate(processes)
            yield "Set up Airflow"
            dag = processes.start("dag", [sys.executable, SHIPPED / "dags" / "mcta_daily.py"])
            yield from _finished_tasks(dag, processes.log("dag"))
            if dag.returncode:
                raise MctaError(f"The demo's DAG failed. See {processes.log('dag')}")
        shutil.rmtree(home / "rehearsal", ignore_errors=True)


def _empty(home: Path) -> None:
    if home.exists():
        if not (home / MARK).exists():
            raise MctaError(f"{home} was not made by the demo. Move it, or choose another MCTA_HOME.")
        with only_one(home / "airflow" / "running.lock", f"Stop the Airflow that is running on {home}."):
            shutil.rmtree(home)
    make_folder(home)
    (home / MARK).touch()


def _environment(home: Path) -> dict[str, str]:
    """None of the user's own settings reach the demo."""
    theirs = {name for name in os.environ if name.startswith(("MCTA_", "AIRFLOW"))}
    ours = airflow_environment(Settings(home=home), {k: os.environ[k] for k in os.environ.keys() - theirs})
    return ours | {
        "MCTA_CONFIG": os.devnull,
        "MCTA_LOGS_PATH": str(home / "logs"),
        "MCTA_LOGS_TRACKS": str(home / "tracks.csv"),
        "MCTA_ENGINE_KIND": "inline",
        "MCTA_AIRFLOW_RETRIES": "0",
    }


def _finished_tasks(dag: Popen, log: Path) -> Iterator[str]:
    seen, running = 0, True
    while running:
        time.sleep(0.2)
        running = dag.poll() is None
        finished = FINISHED.findall(log.read_text(errors="replace"))
        yield from finished[seen:]
        seen = len(finished)
