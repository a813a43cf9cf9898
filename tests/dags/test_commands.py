"""What `mcta demo` and `mcta airflow` do before Airflow starts, and how they stop it."""

import json
import socket
import sqlite3
import sys
from pathlib import Path

import psutil
import pytest

from mcta_tasks.demo.local_airflow import airflow_environment, new_password, password_file
from mcta_tasks.demo.processes import supervised
from mcta_tasks.demo.sqlite_turns import CONNECT_ARGUMENTS
from mcta_tasks.settings import Settings
from tests.servers import wait_until


def test_the_demo_deletes_no_folder_that_it_did_not_make(mcta):
    Path("demo").mkdir()
    Path("demo/mine").touch()
    assert "not made by the demo" in mcta("demo", "--set=home=.", fails=True).stderr
    assert Path("demo/mine").exists()


def test_writing_the_demos_logs_replaces_no_file(mcta):
    Path("tracks.csv").write_text("mine")
    mcta("demo", "--write", ".")
    assert Path("tracks.csv").read_text() == "mine" and len(list(Path("logs").iterdir())) == 90


def test_a_port_in_use_is_named(mcta):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"127.0.0.1:{port}" in mcta("airflow", "--port", port, fails=True).stderr


def test_the_password_is_made_once_and_only_its_owner_can_read_it(tmp_path):
    settings = Settings(home=tmp_path)
    password = new_password(settings)
    assert new_password(settings) is None
    assert json.loads(password_file(settings).read_text()) == {"admin": password}
    assert password_file(settings).stat().st_mode & 0o077 == 0


def test_variables_meant_for_another_airflow_do_not_lead_there(tmp_path):
    other = ["_HOME", "_CONFIG", "__CORE__EXECUTOR", "__API__HOST"]
    other += [f"__DATABASE__SQL_ALCHEMY_CONN{ending}" for ending in ("", "_ASYNC", "_CMD")]
    inherited = {f"AIRFLOW{name}": "other" for name in other} | {"AIRFLOW__CORE__PARALLELISM": "5"}
    environment = airflow_environment(Settings(home=tmp_path), inherited)
    assert "other" not in environment.values() and environment["AIRFLOW__CORE__PARALLELISM"] == "5"


def test_stopping_ends_even_an_orphan_in_a_process_group_of_its_own(tmp_path):
    leave = "import subprocess; print(subprocess.Popen(['/bin/sleep', '60'], process_group=0).pid)"
    with supervised(tmp_path, {}) as processes:
        processes.start("parent", [sys.executable, "-c", leave]).wait()
        orphan = psutil.Process(int(processes.log("parent").read_text()))
        assert orphan.is_running()
    assert wait_until(lambda: not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE, 5)


def test_the_scheduler_cannot_write_between_a_savepoints_read_and_its_write():
    backfill = sqlite3.connect("airflow.db", **CONNECT_ARGUMENTS).cursor()
    backfill.executescript("PRAGMA journal_mode=WAL; CREATE TABLE runs (day)")
    backfill.execute("SAVEPOINT one").execute("SELECT * FROM runs").fetchall()
    with pytest.raises(sqlite3.OperationalError, match="locked"):
        sqlite3.connect("airflow.db", timeout=0).execute("INSERT INTO runs VALUES (1)")
    backfill.execute("INSERT INTO runs VALUES (2)")
