"""A daily run against the ALS script, side by side, on a made-up log at the paper's scale.

python benchmarks/daily.py [--rounds 3]
"""

import argparse
import os
import shutil
from collections import defaultdict
from datetime import timedelta
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from large_log import FIRST_DAY, write_log
from measure import Cost, mcta_run, measure

from mcta_tasks.serving.database import Database
from mcta_tasks.serving.versions import list_versions

START = FIRST_DAY + timedelta(366)
TARGETS = {
    "The ALS script": None,
    "Default, day after day (mean of seven)": 0.5,
    "Paper preset, from nothing": 0.5,
    "Default, from nothing": 1.0,
    "The same run again": 0.1,
}


def steps_of(home):
    newest = max(list_versions(Database(f"sqlite:///{home}/serving.db")), key=lambda version: version.number)
    return {step["name"]: 0 if step["reused"] else step["seconds"] for step in newest.report["steps"]}


def one_round(folder, scratch):
    """Each line of the table once: its cost, and the seconds in each step."""
    logs, files = scratch / "logs", sorted((folder / "logs").iterdir())
    logs.mkdir()

    def run(home, as_of, *options):
        for file in files:  # each day's file arrives on the day after
            if file.stem < str(as_of) and not (logs / file.name).exists():
                shutil.copy(file, logs)
        os.sync()
        return mcta_run(folder, scratch / home, as_of, *options, logs=logs), steps_of(scratch / home)

    paper, fresh = run("paper", START, "--preset", "paper"), run("home", START)
    again, peer = run("home", START), (measure(Path(__file__).with_name("peer.py"), logs), {})
    costs, steps = zip(*(run("home", START + timedelta(n)) for n in range(1, 8)), strict=True)
    week = Cost(mean(cost.seconds for cost in costs), max(cost.gigabytes for cost in costs))
    return peer, (week, {name: mean(day[name] for day in steps) for name in steps[0]}), paper, fresh, again


def main(rounds):
    found = defaultdict(list)
    with TemporaryDirectory() as temporary:
        folder, small = Path(temporary, "large"), Path(temporary, "small")
        write_log(folder)
        write_log(small, listeners=2000, tracks=1000, events_a_year=500_000)
        for preset in ("default", "paper"):  # Numba compiles once for each installation
            mcta_run(small, small / preset, START, "--preset", preset)
        for _ in range(rounds):
            with TemporaryDirectory() as scratch:
                for name, result in zip(TARGETS, one_round(folder, Path(scratch)), strict=True):
                    found[name].append(result)

    seconds = {name: median(cost.seconds for cost, _ in results) for name, results in found.items()}
    print("| Run | Seconds | Share of the script's | Target | Peak GB |\n|---|---|---|---|---|")
    for name, target in TARGETS.items():
        share, peak = (
            seconds[name] / seconds["The ALS script"],
            max(cost.gigabytes for cost, _ in found[name]),
        )
        verdict = f"{target}, {'met' if share <= target else 'missed'}" if target else ""
        print(f"| {name} | {seconds[name]:.1f} | {share:.2f} | {verdict} | {peak:.1f} |")
    ours = list(TARGETS)[1:4]
    print(f"\n| Step (seconds, summed over workers) | {' | '.join(ours)} |\n|---|---|---|---|")
    for step in found[ours[0]][0][1]:
        cells = (f"{median(steps[step] for _, steps in found[name]):.1f}" for name in ours)
        print(f"| {step} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    main(parser.parse_args().rounds)
