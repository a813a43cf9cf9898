"""The defaults against their rivals on five seeded samples of 80 listeners and three months.

python benchmarks/small_logs.py ../shared/data/lastfm-1k
"""

import sys
from datetime import UTC, date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from mcta_tasks.evaluation.bench import Bench
from mcta_tasks.evaluation.entries import choose_entries
from mcta_tasks.settings import load_settings

FIRST, AS_OF = datetime(2007, 6, 15, tzinfo=UTC), date(2007, 9, 15)
MODELS = "default,als,item_knn,history,trending,popular,cf"

if __name__ == "__main__":
    data = Path(sys.argv[1])
    log = pl.read_parquet(data / "logs").filter(pl.col("timestamp") >= FIRST)
    listeners = log.filter(pl.col("timestamp").dt.date() < AS_OF).select("user_id").unique().sort("user_id")
    print("| Seed | Task | Default | Best rival | Rival minus default (95%) |\n|---|---|---|---|---|")
    for seed in range(5):
        with TemporaryDirectory() as home:
            log.join(listeners.sample(80, seed=seed), on="user_id").write_parquet(f"{home}/log.parquet")
            places = f"home={home}/home", f"logs.path={home}/log.parquet", f"logs.tracks={data}/tracks.csv"
            settings = load_settings(places)
            bench = Bench(settings, date.today(), lambda _: None)
            rivals = bench.evaluate(choose_entries(MODELS, [], settings), [AS_OF]).scores
        ours = rivals.pop("default")
        for task in ours.tasks:
            gaps = {name: scores.ndcg(task, minus=ours) for name, scores in rivals.items()}
            name = max(gaps, key=lambda rival: gaps[rival].low)
            gap = "{:+.3f} ({:+.3f} to {:+.3f})".format(*gaps[name])
            print(f"| {seed} | {task} | {ours.ndcg(task).mean:.3f} | `{name}` | {gap} |", flush=True)
