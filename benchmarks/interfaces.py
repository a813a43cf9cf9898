"""What users wait for besides the daily run, on a made-up log a fifth of the paper's size.

PYTHONPATH=. python benchmarks/interfaces.py      # with PostgreSQL and MinIO on PATH
"""

import os
from datetime import timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import polars as pl
from large_log import FIRST_DAY, write_log
from measure import mcta_run, measure

from mcta_tasks.store import open_place
from tests.servers import S3, Postgres

AS_OF = FIRST_DAY + timedelta(366)


def show(what, seconds):
    print(f"| {what} | {seconds:.2f} |", flush=True)


def command(*words, rounds=3):
    return median(measure("-m", "mcta_tasks", *words).seconds for _ in range(rounds))


os.environ.update(
    AWS_ACCESS_KEY_ID="benchmark", AWS_SECRET_ACCESS_KEY="benchmark", AWS_DEFAULT_REGION="us-east-1"
)
with TemporaryDirectory() as temporary, Postgres.running() as postgres, S3.running() as s3:
    folder, bucket = Path(temporary), s3.new_bucket()
    os.environ["AWS_ENDPOINT_URL"] = s3.endpoint
    write_log(folder, listeners=20_000, events_a_year=4_000_000, days=366)
    (folder / "csv").mkdir()
    for file in (folder / "logs").iterdir():
        pl.read_parquet(file).write_csv(folder / "csv" / f"{file.stem}.csv")
        open_place(bucket).write(f"logs/{file.name}", file.read_bytes())

    print("| What | Seconds |\n|---|---|")
    runs = {
        "Parquet, a folder and SQLite": (None, []),
        "CSV": (folder / "csv", []),
        "logs and store in S3": (f"{bucket}/logs", ["--set", f"store.url={bucket}/store"]),
        "PostgreSQL": (None, ["--set", f"serving.url={postgres.new_database()}"]),
    }
    for n, (name, (logs, options)) in enumerate(runs.items()):
        show(
            f"`mcta run` from nothing: {name}",
            mcta_run(folder, folder / str(n), AS_OF, *options, logs=logs).seconds,
        )
    home, user = ("--set", f"home={folder / '0'}"), pl.read_parquet(file)["user_id"][0]
    show("`mcta --help`", command("--help"))
    show("`mcta recommend`", command("recommend", user, *home))
    show("`mcta similar`", command("similar", "Artist 7", *home))
    show("`mcta explain`", command("explain", user, *home))
    show("`mcta inspect`", command("inspect", folder / "logs", rounds=1))
    show("`mcta export`", command("export", folder / "lists.parquet", *home, rounds=1))
