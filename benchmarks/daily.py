"""Daily runs against the ALS script, side by side, on logs of several shapes.

PYTHONPATH=. python benchmarks/daily.py [paper] [catalogue] [--real DATA] [--rounds 3]
"""

import argparse
import os
import shutil
import sys
from collections import defaultdict
from compileall import compile_dir
from datetime import date, datetime, timedelta
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import polars as pl
from large_log import write_log
from measure import Cost, mcta_run, measure

import mcta_tasks
from tests.dags.running import path_of, running_airflow

SHAPES = {
    "paper": {"days": 375},
    "catalogue": {"days": 375, "listeners": 10_000, "tracks": 500_000},
}
SCRIPT, PEER = "The ALS script", Path(__file__).with_name("peer.py")


def one_round(folder, scratch, with_paper):
    """From nothing, a week, a day under Airflow and one after an erasure, as the last days' files arrive."""
    logs, files = scratch / "logs", sorted((folder / "logs").iterdir())
    first = date.fromisoformat(files[-1].stem) - timedelta(8)
    logs.mkdir()

    def day(later):
        as_of = first + timedelta(later)
        for file in files:
            if file.stem < str(as_of) and not (logs / file.name).exists():
                shutil.copy(file, logs)
        os.sync()
        return as_of

    def run(later, *options, home=".mcta"):
        return mcta_run(folder, scratch / home, day(later), *options, logs=logs)

    yield "From nothing", run(0)
    yield "The same run again", run(0)
    yield SCRIPT, measure(PEER, logs)
    if with_paper:
        yield "The paper preset, from nothing", run(0, "--preset", "paper", home="paper")
    seconds, gigabytes = zip(*(run(later) for later in range(1, 8)), strict=True)
    yield SCRIPT, measure(PEER, logs)  # on both sides of the week, since a machine's pace drifts
    yield "A usual day", Cost(median(seconds), median(gigabytes))
    yield "Day after day, with Monday's training", Cost(mean(seconds), max(gigabytes))
    yield "A day under Airflow's scheduler", scheduled(scratch, day(8), logs, folder / "tracks.csv")
    listener = pl.read_parquet(files[-2])["user_id"][0]
    yield "`mcta forget`", measure("-m", "mcta_tasks", "forget", listener, f"--set=home={scratch / '.mcta'}")
    yield "The day after that", run(9)


def scheduled(folder, as_of, logs, tracks):
    """From the run's start to its end. Its memory is not measured."""
    with running_airflow(
        [sys.executable, "-m", "mcta_tasks", "airflow"], folder / ".mcta", cwd=folder
    ) as airflow:
        # A server takes seconds over its first task ever. This one fails at once, for lack of logs.
        airflow.wait(airflow.trigger("mcta_evaluate"))
        run = airflow.trigger(as_of=str(as_of), logs=str(logs), tracks=str(tracks))
        assert airflow.wait(run) == "success"
        start, end = (
            datetime.fromisoformat(airflow.ask(path_of(run))[f"{at}_date"]) for at in ("start", "end")
        )
    return Cost((end - start).total_seconds(), float("nan"))


def in_daily_files(data, folder):
    """The log up to its last Thursday, so that the day after the erasure is no Monday."""
    (folder / "logs").mkdir()
    shutil.copy(data / "tracks.csv", folder)
    log, day = pl.read_parquet(data / "logs"), pl.col("timestamp").dt.date().alias("day")
    last = log.select(day.filter(day.dt.weekday() == 4).max()).item()
    for (name,), rows in log.filter(day <= last).group_by(day):
        rows.write_parquet(folder / "logs" / f"{name}.parquet")


def main(shapes, real, rounds):
    compile_dir(Path(mcta_tasks.__file__).parent, quiet=1)  # as an installer does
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
