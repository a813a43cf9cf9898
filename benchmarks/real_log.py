"""The ALS script and our runs on the public log, which has few listeners, many tracks and long histories.

python benchmarks/real_log.py ../shared/data/lastfm-1k
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import mcta_run, measure

data = Path(sys.argv[1])
with TemporaryDirectory() as temporary:
    costs = {
        "The ALS script": measure(Path(__file__).with_name("peer.py"), data / "logs"),
        "Default, from nothing": mcta_run(data, f"{temporary}/default", "2007-10-31"),
        "Default, the next day": mcta_run(data, f"{temporary}/default", "2007-11-01"),
        "Paper preset, from nothing": mcta_run(data, f"{temporary}/paper", "2007-11-01", "--preset", "paper"),
    }
print("| Run | Seconds | Peak GB |\n|---|---|---|")
for name, cost in costs.items():
    print(f"| {name} | {cost.seconds:.1f} | {cost.gigabytes:.1f} |")
