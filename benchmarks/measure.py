"""Timing a whole process, with the peak memory of it and all its children."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def measure(*command, **options):
    """Memory is the sum of resident sizes, so it counts shared libraries once for each process."""
    peak, done = 0, threading.Event()

    def watch(parent):
        nonlocal peak
        while not done.wait(0.2):
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in [parent, *parent.children(recursive=True)]))

    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.DEVNULL, **options)
    threading.Thread(target=watch, args=[psutil.Process(process.pid)]).start()
    process.wait()
    done.set()
    if process.returncode:
        sys.exit(f"Failed: {command}")
    return Cost(time.perf_counter() - started, peak / 1e9)


def mcta_run(folder, home, as_of, *options, logs=None):
    where = logs or folder / "logs", "--tracks", folder / "tracks.csv", "--set", f"home={home}"
    return measure("-m", "mcta_tasks", "run", *where, "--as-of", as_of, *options)
