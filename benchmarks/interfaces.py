"""What users wait for, through each interface, on a tiny made-up log and on one of the paper's size.

PYTHONPATH=. python benchmarks/interfaces.py      # with PostgreSQL and MinIO on PATH
"""

import os
import subprocess
import sys
import time
from collections import defaultdict
from datetime import timedelta
from itertools import chain
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import polars as pl
from large_log import FIRST_DAY, write_log
from measure import mcta_run, measure

from mcta_tasks import Recommender
from mcta_tasks.shipped_files import SHIPPED
from mcta_tasks.store import open_place
from tests.servers import S3, Postgres, free_port, wait_until

AS_OF = FIRST_DAY + timedelta(366)
NEXT_DAY = AS_OF + timedelta(1)
SIZES = {"Tiny": {"listeners": 200, "tracks": 1000, "events_a_year": 100_000}, "The paper's size": {}}
MCTA = [sys.executable, "-m", "mcta_tasks"]
PARSE_DAGS = """
import runpy, time, airflow.sdk
from airflow.sdk import DAG, Asset, Connection, Param, task
started = time.perf_counter()
for name in ("mcta_daily", "mcta_evaluate"):
    runpy.run_module(name)
print(time.perf_counter() - started)
"""


def runs(folder, postgres, s3):
    bucket = s3.new_bucket()
    (folder / "csv").mkdir()
    for file in (folder / "logs").iterdir():
        pl.read_parquet(file).write_csv(folder / "csv" / f"{file.stem}.csv")
        open_place(bucket).write(f"logs/{file.name}", file.read_bytes())
    ways = {
        "home": ("Parquet, a folder and SQLite", None, []),
        "from csv": ("CSV", folder / "csv", []),
        "on s3": ("logs and store in S3", f"{bucket}/logs", [f"--set=store.url={bucket}/store"]),
        "to postgres": ("PostgreSQL", None, [f"--set=serving.url={postgres.new_database()}"]),
    }
    for home, (name, logs, options) in ways.items():
        for when, day in ("from nothing", AS_OF), ("the next day", NEXT_DAY):
            yield (
                f"`mcta run`, {when}: {name}",
                mcta_run(folder, folder / home, day, *options, logs=logs).seconds,
            )


def dag_files(folder):
    airflow_home = os.environ | {"AIRFLOW_HOME": str(folder / "parsing"), "PYTHONPATH": str(SHIPPED / "dags")}
    output = subprocess.check_output([sys.executable, "-c", PARSE_DAGS], env=airflow_home, cwd=folder)
    yield "Parsing both DAG files, once Airflow is imported", float(output.split()[-1])


def pages(home, user, track):
    port = free_port()
    with subprocess.Popen([*MCTA, "serve", f"--port={port}", home], stdout=subprocess.DEVNULL) as server:
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False)
        wait_until(lambda: client.get("/health"))
        for name, path in {
            "Runs": "/",
            "Listener": f"/listener?user={user}",
            "Artist": "/artist?name=artist 7",
            "Track": "/track?find=track 7",
            "Radio": f"/radio?tracks={track}",
        }.items():
            started = time.perf_counter()
            client.get(path).raise_for_status()
            yield f"The {name} page, the first time", time.perf_counter() - started
        server.terminate()


def commands(folder):
    home, logs = f"--set=home={folder / 'home'}", (folder / "logs", "--tracks", folder / "tracks.csv")
    user, track = pl.read_parquet(folder / "logs" / f"{FIRST_DAY}.parquet").row(0)[:2]
    yield from pages(home, user, track)
    yield "`mcta --help`", median(measure(*MCTA[1:], "--help").seconds for _ in range(3))
    quick = (
        ["recommend", user],
        ["radio", track, "--user", user],
        ["similar", "Artist 7"],
        ["explain", user, track],
        ["versions"],
        ["block", track],
        ["prune"],
    )
    for words in quick:
        yield f"`mcta {words[0]}`", median(measure(*MCTA[1:], *words, home).seconds for _ in range(3))
    first, last = NEXT_DAY + timedelta(1), NEXT_DAY + timedelta(7)
    yield (
        "`mcta backfill` of a week, for each day",
        measure(*MCTA[1:], "backfill", *logs, "--from", first, "--to", last, home).seconds / 7,
    )
    slow = (
        ["inspect", *logs],
        ["export", folder / "lists.parquet"],
        ["evaluate", *logs],
        ["rollback"],
        ["forget", user],
    )
    for words in slow:
        yield f"`mcta {words[0]}`", measure(*MCTA[1:], *words, home, stderr=subprocess.DEVNULL).seconds


def calls(folder):
    """In a process that has imported mcta, on the events as one frame."""
    events, started = pl.read_parquet(folder / "logs"), time.perf_counter()
    model, (user, track) = Recommender.fit(events, tracks=folder / "tracks.csv"), events.row(-1)[:2]
    yield "`Recommender.fit`", time.perf_counter() - started
    given = {"recommend": [user], "radio": [user, [track]], "similar": ["Artist 7"], "explain": [user, track]}
    for name, arguments in given.items():
        started = time.perf_counter()
        getattr(model, name)(*arguments)
        yield f"`Recommender.{name}`, the first time", time.perf_counter() - started


os.environ.update(
    AWS_ACCESS_KEY_ID="benchmark", AWS_SECRET_ACCESS_KEY="benchmark", AWS_DEFAULT_REGION="us-east-1"
)
table = defaultdict(list)
for size in SIZES.values():
    with TemporaryDirectory() as temporary, Postgres.running() as postgres:
        write_log(folder := Path(temporary), **size)
        with S3.running() as s3:
            os.environ["AWS_ENDPOINT_URL"] = s3.endpoint
            timings = [*runs(folder, postgres, s3)]
        for what, seconds in chain(timings, dag_files(folder), commands(folder), calls(folder)):
            print(f"{what}: {seconds:.2f}", file=sys.stderr)
            table[what].append(f"{seconds:.2f}" if seconds < 2 else f"{seconds:.1f}")
print("| Seconds |", *(f"{name} |" for name in SIZES), "\n|---|---|---|")
for what, cells in table.items():
    print(f"| {what} |", *(f"{cell} |" for cell in cells))
