"""Each list's plays, skips and saves by day, from the logs' `source`."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

import polars as pl

from mcta_tasks.engine.inputs import read_log
from mcta_tasks.engine.run import Run
from mcta_tasks.logs.sources import Source
from mcta_tasks.tables import Event

DAYS, DAY_MS = 14, 86_400_000
ACTS = {
    "plays": pl.col("event") == Event.play.value,
    "skips": pl.col("event") == Event.skip.value,
    "saves": pl.col("event").is_in([Event.like.value, Event.download.value]),
}


def usage_of(run: Run) -> list[dict[str, Any]]:
    """A row for each of the last days and each list, or none if no event came from a list."""
    since = run.as_of - timedelta(DAYS)
    logs = tuple(log for log in run.past_logs if max(log.days) >= str(since))
    if not any(log.served for log in logs):
        return []
    recent, counts = replace(run, logs=logs, _jobs={}), []
    for chunk in range(recent.chunks):
        records = read_log(recent, chunk)[1].values
        events = pl.DataFrame(
            {
                "day": records["ms"] // DAY_MS,
                "list": records["source"].copy(),
                "event": records["event"].copy(),
            }
        )
        counts.append(events.group_by("day", "list").agg(**{name: act.sum() for name, act in ACTS.items()}))
    total = pl.concat(counts).group_by("day", "list").sum().cast({"day": pl.Date})
    rows = total.filter(pl.col("day") >= since).sort("day", "list").to_dicts()
    return [row | {"day": str(row["day"]), "list": Source(row["list"]).name} for row in rows]
