"""Time reading a made-up CSV log against a bare Polars read that parses its times."""

import argparse
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from mcta_tasks.logs.events import read_log
from mcta_tasks.settings.logs import Logs
from mcta_tasks.store import list_files

START_OF_2024 = 1_704_067_200


def write_log(path, rows):
    rng = np.random.default_rng(0)
    seconds = START_OF_2024 + np.sort(rng.integers(0, 365 * 86_400, rows))
    pl.LazyFrame(
        {
            "user_id": pl.Series([f"user{n}" for n in range(100_000)]).gather(rng.integers(0, 100_000, rows)),
            "track_id": pl.Series([f"t{n:07d}" for n in range(12_000)]).gather(rng.integers(0, 12_000, rows)),
            "timestamp": pl.Series(seconds * 1000).cast(pl.Datetime("ms")),
            "event": pl.Series(["play"] * 8 + ["skip", "like"]).gather(rng.integers(0, 10, rows)),
        }
    ).sink_csv(path, datetime_format="%Y-%m-%dT%H:%M:%SZ")


def seconds_of(read):
    wall, cpu = time.perf_counter(), time.process_time()
    read()
    return time.perf_counter() - wall, time.process_time() - cpu


def main(rows, rounds):
    with TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        write_log(path, rows)
        readers = {
            "mcta": lambda: read_log(list_files(str(path))[0], Logs()),
            "Polars, try_parse_dates": lambda: pl.read_csv(path, try_parse_dates=True),
            "Polars, told the format": lambda: pl.read_csv(path).with_columns(
                pl.col("timestamp").str.to_datetime("%Y-%m-%dT%H:%M:%SZ", time_zone="UTC")
            ),
        }
        timings = [[seconds_of(read) for read in readers.values()] for _ in range(rounds)]
    medians = [[median(kind) for kind in zip(*each, strict=True)] for each in zip(*timings, strict=True)]
    print(f"{rows:,} made-up rows, median of {rounds} rounds")
    for name, (wall, cpu) in zip(readers, medians, strict=True):
        ratios = f"mcta takes {medians[0][0] / wall:.2f}x the time, {medians[0][1] / cpu:.2f}x the CPU"
        print(f"{name:24} {wall:6.2f} s, {cpu:6.2f} s of CPU   {ratios}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    main(**vars(parser.parse_args()))
