"""From nothing and on the next day, on made-up logs that are large in one way each.

python benchmarks/scale.py PRESET [NAME ...]
"""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from large_log import FIRST_DAY, write_log
from measure import mcta_run

SHAPES = {
    "paper": {},
    "years": {"days": 3 * 365},
    "tenfold": {"listeners": 1_000_000, "events_a_year": 200_000_000},
    "catalogue": {"tracks": 500_000},
    "account": {"tracks": 100_000},
}


def add_giant_account(folder):
    """A million plays over 100,000 tracks."""
    plays, start = np.arange(1_000_000), datetime(FIRST_DAY.year, FIRST_DAY.month, FIRST_DAY.day, tzinfo=UTC)
    tracks = pl.read_csv(folder / "tracks.csv")["track_id"]
    times = pl.Series(int(start.timestamp() * 1000) + plays * 31_000).cast(pl.Datetime("ms", "UTC"))
    log = pl.DataFrame({"user_id": "giant", "track_id": tracks[plays % len(tracks)], "timestamp": times})
    log.write_parquet(folder / "logs" / "giant.parquet")


preset, *names = sys.argv[1:]
print("| Log | Seconds from nothing | The next day | Peak GB |\n|---|---|---|---|")
for name in names or SHAPES:
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_log(folder, **(shape := {"days": 367} | SHAPES[name]))
        if name == "account":
            add_giant_account(folder)
        days = (FIRST_DAY + timedelta(shape["days"] - ago) for ago in (1, 0))
        first, later = (mcta_run(folder, folder / "home", day, "--preset", preset) for day in days)
        peak = max(first.gigabytes, later.gigabytes)
        print(f"| {name} | {first.seconds:.0f} | {later.seconds:.0f} | {peak:.1f} |", flush=True)
