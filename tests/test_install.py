"""The wheel, installed in an empty environment outside the checkout, in a folder with a space in its name."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.dags.running import running_airflow

pytestmark = pytest.mark.full

CHECKOUT = Path(__file__).parents[1]


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a new folder")
    uv = os.environ.get("UV") or shutil.which("uv") or pytest.skip("uv is not on PATH")
    output_of(uv, "build", "--out-dir", folder, CHECKOUT)
    output_of(uv, "venv", "--python", sys.executable, folder / "env")
    output_of(
        uv, "pip", "install", "--compile", "--python", folder / "env", *folder.glob("*.whl"), cwd=folder
    )
    return folder


@pytest.fixture(scope="module")
def demo(folder):
    """It runs beside settings that it must not use."""
    (folder / "mcta.toml").write_text('serving.url = "sqlite:///mine.db"\nlogs.path = "no-such-logs"\n')
    environment = os.environ | {"MCTA_STORE_URL": "my-store", "UV_RUN_RECURSION_DEPTH": "1"}
    return output_of("env/bin/mcta", "demo", cwd=folder, env=environment)


def suggested(demo, command):
    return shlex.split(re.search(rf"env/bin/mcta {command} .*", demo.stdout)[0])


def test_the_demo_shows_lists_with_reasons_and_no_chatter(folder, demo):
    assert "discover for listener-001" in demo.stdout and "Because you played" in demo.stdout
    assert all(line.startswith("done") for line in demo.stderr.splitlines())
    assert not (folder / "my-store").exists()


def test_the_demos_lists_can_be_read_and_are_not_in_the_way_of_a_real_run(folder, demo):
    assert "listener-042" in output_of(*suggested(demo, "recommend"), cwd=folder).stdout
    assert not (folder / "mine.db").exists()
    (folder / "old.csv").write_text("user_id,track_id,timestamp\nu1,t1,2020-01-01\nu1,t2,2020-01-02\n")
    published = json.loads(output_of("env/bin/mcta", "run", "old.csv", "--json", cwd=folder).stdout)
    assert published["current"] and published["as_of"] == "2020-01-03"


def test_airflow_shows_the_demos_run_and_pages_and_ctrl_c_stops_all_of_it(folder, demo):
    with running_airflow(suggested(demo, "airflow"), folder / ".mcta" / "demo", cwd=folder) as airflow:
        assert [run["state"] for run in airflow.runs("manual")] == ["success"]
        page = airflow.client.get("/mcta/listener?user=listener-001")
        assert page.status_code == 200 and "Because you played" in page.text
        processes = airflow.processes()
        airflow.process.send_signal(signal.SIGINT)
        assert airflow.process.wait(60) == 0
    assert not [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
