"""Daily runs against the ALS script, side by side, on logs of several shapes.

python benchmarks/daily.py [paper] [catalogue] [years] [--real ../shared/data/lastfm-1k] [--rounds 3]
"""

import argparse
import os
import shutil
from collections import defaultdict
from datetime import date, timedelta
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import polars as pl
from large_log import write_log
from measure import Cost, mcta_run, measure

SHAPES = {
    "paper": {"days": 375},
    "catalogue": {"days": 375, "listeners": 10_000, "tracks": 500_000},
    "years": {"days": 375 + 2 * 365},
}
SCRIPT = "The ALS script"


def one_round(folder, scratch, with_paper):
    """A run from nothing, a week, and one more day after an erasure, as the last nine days' files arrive."""
    logs, files = scratch / "logs", sorted((folder / "logs").iterdir())
    first = date.fromisoformat(files[-1].stem) - timedelta(7)
    logs.mkdir()

    def run(later, *options, home="home"):
        as_of = first + timedelta(later)
        for file in files:
            if file.stem < str(as_of) and not (logs / file.name).exists():
                shutil.copy(file, logs)
        os.sync()
        return mcta_run(folder, scratch / home, as_of, *options, logs=logs)

    yield "From nothing", run(0)
    yield "The same run again", run(0)
    yield SCRIPT, measure(Path(__file__).with_name("peer.py"), logs)
    if with_paper:
        yield "The paper preset, from nothing", run(0, "--preset", "paper", home="paper")
    seconds, gigabytes = zip(*(run(later) for later in range(1, 8)), strict=True)
    yield "A usual day", Cost(median(seconds), median(gigabytes))
    yield "Day after day, with Monday's training", Cost(mean(seconds), max(gigabytes))
    listener = pl.read_parquet(files[-2])["user_id"][0]
    yield "`mcta forget`", measure("-m", "mcta_tasks", "forget", listener, f"--set=home={scratch / 'home'}")
    yield "The day after that", run(8)


def in_daily_files(data, folder):
    """The log up to its last Thursday, so that the day after the erasure is no Monday."""
    (folder / "logs").mkdir()
    shutil.copy(data / "tracks.csv", folder)
    log, day = pl.read_parquet(data / "logs"), pl.col("timestamp").dt.date().alias("day")
    last = log.select(day.filter(day.dt.weekday() == 4).max()).item()
    for (name,), rows in log.filter(day <= last).group_by(day):
        rows.write_parquet(folder / "logs" / f"{name}.parquet")


def main(shapes, real, rounds):
    with TemporaryDirectory() as small:  # Numba compiles once for each installation
        write_log(Path(small), listeners=2000, tracks=1000, events_a_year=500_000)
        for preset in ("default", "paper"):
            mcta_run(Path(small), Path(small, preset), date(2025, 1, 2), "--preset", preset)
    print("| Log | Run | Seconds | Share of the script's | Peak GB |\n|---|---|---|---|---|")
    for shape in [*shapes, real] if real else shapes or SHAPES:
        found = defaultdict(list)
        with TemporaryDirectory() as temporary:
            folder = Path(temporary)
            in_daily_files(real, folder) if shape == real else write_log(folder, **SHAPES[shape])
            for _ in range(rounds):
                with TemporaryDirectory() as scratch:
                    for name, cost in one_round(folder, Path(scratch), shape in ("paper", real)):
                        found[name].append(cost)
        seconds = {name: median(cost.seconds for cost in costs) for name, costs in found.items()}
        for name, costs in found.items():
            share, peak = seconds[name] / seconds[SCRIPT], max(cost.gigabytes for cost in costs)
            print(
                f"| {Path(shape).name} | {name} | {seconds[name]:.1f} | {share:.2f} | {peak:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help=", ".join(SHAPES))
    parser.add_argument("--real", type=Path, help="a folder with logs/ and tracks.csv")
    parser.add_argument("--rounds", type=int, default=3)
    main(**vars(parser.parse_args()))
