"""An Airflow for one machine, with our DAGs and plugin, kept in the home folder."""

import json
import os
import secrets
import socket
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from filelock import FileLock, Timeout

from mcta_tasks.demo.processes import Processes, supervised
from mcta_tasks.errors import MctaError
from mcta_tasks.permissions import make_folder
from mcta_tasks.settings import Settings
from mcta_tasks.shipped_files import SHIPPED

# With -P, a file or folder named `airflow` in the working folder is not imported instead.
AIRFLOW = [sys.executable, "-P", "-m", "airflow"]
LOOPBACK, PORT, USER = "127.0.0.1", 8080, "admin"
START_SECONDS = 300
DATABASE = "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"
# `airflow standalone` would also serve logs, on every interface.
SERVICES = {"api-server": [], "dag-processor": [], "scheduler": ["--skip-serve-logs"]}


def airflow_home(settings: Settings) -> Path:
    """Only its owner may enter, since it holds the password, Airflow's keys and the connections."""
    home = settings.home / "airflow"
    make_folder(settings.home)
    home.mkdir(mode=0o700, exist_ok=True)
    return home


def airflow_environment(
    settings: Settings, inherited: Mapping[str, str], host: str = LOOPBACK, port: int = PORT
) -> dict[str, str]:
    """The user's own AIRFLOW__ variables count, but for those that could lead to another Airflow."""
    home = airflow_home(settings)
    defaults = {
        "AIRFLOW__CORE__LOAD_EXAMPLES": False,
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": False,
        # A slot is freed a moment after its task ends, so there are more slots than cores.
        "AIRFLOW__CORE__PARALLELISM": min((os.cpu_count() or 1) + 2, 8),
        "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": 0.2,
        # That moment may last a whole heartbeat. The API may still be away for 15 seconds, as by default.
        "AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL": 1,
        "AIRFLOW__WORKERS__MAX_FAILED_HEARTBEATS": 15,
        "AIRFLOW__CORE__HOSTNAME_CALLABLE": "socket.gethostname",
        "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": 120,
        "AIRFLOW__LOGGING__COLORED_CONSOLE_LOG": False,
        # Its page loads scripts from another host.
        "AIRFLOW__API__ENABLE_SWAGGER_UI": False,
        # A machine busy with the steps answers slowly.
        "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": 60,
        # With Python's own choice on Linux, each worker would import Airflow again.
        "AIRFLOW__CORE__MP_START_METHOD": "fork" if sys.platform == "linux" else "spawn",
    }
    fixed = {
        "MCTA_HOME": settings.home,
        "AIRFLOW_HOME": home,
        "AIRFLOW_CONFIG": home / "airflow.cfg",
        **_database(settings),
        "AIRFLOW__CORE__EXECUTOR": "LocalExecutor",
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://{_own_address(host)}:{port}/execution/",
        "AIRFLOW__CORE__DAGS_FOLDER": SHIPPED / "dags",
        "AIRFLOW__CORE__PLUGINS_FOLDER": SHIPPED / "plugins",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": password_file(settings),
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": False,
        "AIRFLOW__API__HOST": host,
        "AIRFLOW__API__PORT": port,
    }
    own = {name: value for name, value in inherited.items() if not name.startswith(DATABASE)}
    return {name: str(value) for name, value in (defaults | own | fixed).items()}


def _database(settings: Settings) -> dict[str, str]:
    if url := settings.airflow.metadata_url:
        return {DATABASE: url.get_secret_value()}
    return {
        DATABASE: f"sqlite:///{airflow_home(settings)}/airflow.db?timeout=60",
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONNECT_ARGS": "mcta_tasks.demo.sqlite_turns.CONNECT_ARGUMENTS",
    }


def password_file(settings: Settings) -> Path:
    return airflow_home(settings) / "passwords.json"


def new_password(settings: Settings) -> str | None:
    """None if there is one already. Left to itself, Airflow would write the password in its log."""
    if (file := password_file(settings)).exists():
        return None
    password = secrets.token_urlsafe(16)
    file.touch(mode=0o600)
    file.write_text(json.dumps({USER: password}))
    return password


def migrate(processes: Processes) -> None:
    if processes.start("migrate", [*AIRFLOW, "db", "migrate"]).wait():
        raise MctaError(f"Airflow could not set up its database. See {processes.log('migrate')}")


@contextmanager
def only_one(lock: Path, refusal: str) -> Iterator[None]:
    try:
        with FileLock(lock, blocking=False):
            yield
    except Timeout:
        raise MctaError(refusal) from None


def serve(settings: Settings, host: str, port: int, on_ready: Callable[[], None]) -> None:
    """Run until interrupted, or until one of the services ends."""
    home = airflow_home(settings)
    with (
        only_one(home / "running.lock", f"Airflow is already running on {home}."),
        supervised(home / "logs", airflow_environment(settings, os.environ, host, port)) as processes,
    ):
        _check_free(host, port)
        migrate(processes)
        for name, options in SERVICES.items():
            processes.start(name, [*AIRFLOW, name, *options])
        deadline = time.monotonic() + START_SECONDS
        while not _healthy(_own_address(host), port):
            if time.monotonic() > deadline:
                raise MctaError(f"Airflow did not start in {START_SECONDS} seconds. See {processes.logs}")
            _watch(processes)
        on_ready()
        while True:
            _watch(processes)


def _watch(processes: Processes) -> None:
    time.sleep(0.5)
    for name in SERVICES:
        if processes.started[name].poll() is not None:
            raise MctaError(f"Airflow's {name} ended, so the rest was stopped. See {processes.log(name)}")


def _own_address(host: str) -> str:
    return LOOPBACK if host == "0.0.0.0" else host


def _check_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        raise MctaError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port.") from None


def _healthy(host: str, port: int) -> bool:
    try:
        with closing(HTTPConnection(host, port, timeout=10)) as connection:
            connection.request("GET", "/api/v2/monitor/health")
            health = json.load(connection.getresponse())
    except OSError, ValueError:
        return False
    return all(health.get(part, {}).get("status") == "healthy" for part in ("scheduler", "dag_processor"))
