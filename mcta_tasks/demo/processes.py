"""Programs that write to log files and end with the command that started them."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

GRACE_SECONDS = 5
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Processes:
    def __init__(self, logs: Path, environment: Mapping[str, str]) -> None:
        self.logs, self.environment = logs, environment
        self.started: dict[str, subprocess.Popen] = {}

    def log(self, name: str) -> Path:
        return self.logs / f"{name}.log"

    def start(self, name: str, command: Sequence[str | Path]) -> subprocess.Popen:
        self.logs.mkdir(parents=True, exist_ok=True)
        with self.log(name).open("w") as log:
            self.started[name] = subprocess.Popen(
                command,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self.started[name]

    def stop(self) -> None:
        for number in (signal.SIGTERM, signal.SIGKILL):
            for process in self._members():
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)
            deadline = time.monotonic() + GRACE_SECONDS
            while self._members() and time.monotonic() < deadline:
                time.sleep(0.1)

    def _members(self) -> list[psutil.Process]:
        """By session, since each Airflow task has a process group of its own and may outlive its parent."""
        sessions, members = {process.pid for process in self.started.values()}, []
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                if os.getsid(process.pid) in sessions and process.status() != psutil.STATUS_ZOMBIE:
                    members.append(process)
        return members


@contextmanager
def supervised(logs: Path, environment: Mapping[str, str]) -> Iterator[Processes]:
    """SIGTERM and a closed terminal act as Ctrl-C, and a second Ctrl-C does not cut the stopping short."""
    processes = Processes(logs, environment)
    before = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    for number, handler in before.items():
        if not (number == signal.SIGHUP and handler == signal.SIG_IGN):  # nohup
            signal.signal(number, signal.default_int_handler)
    try:
        yield processes
    finally:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        processes.stop()
        for number, handler in before.items():
            signal.signal(number, handler)
