"""Each list's plays, skips and saves by day, from the logs' `source`."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import read_log
from mcta_tasks.engine.run import Run
from mcta_tasks.logs.sources import Source
from mcta_tasks.model.arrays import owners_of
from mcta_tasks.model.sampling import numbers_of
from mcta_tasks.model.scores import in_order
from mcta_tasks.tables import Event

DAYS = 14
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
    recent, sums = replace(run, logs=logs, _jobs={}), {name: act.sum() for name, act in ACTS.items()}
    keys = run.read(tables.TRACK_IDS, columns=["key", "track"])
    chunks = (events_of(recent, chunk, keys)[1] for chunk in range(recent.chunks))
    counts = pl.concat(events.group_by("day", list="source").agg(**sums) for events in chunks)
    total = counts.group_by("day", "list").sum()
    rows = total.filter(pl.col("day") >= since).sort("day", "list").to_dicts()
    return [row | {"day": str(row["day"]), "list": Source(row["list"]).name} for row in rows]


def events_of(run: Run, chunk: int, keys: pl.DataFrame) -> tuple[pl.Series, pl.DataFrame]:
    """A chunk's listeners, and their events without duplicates: user, day, track, event and source."""
    listeners, (starts, records) = read_log(run, chunk)
    track = numbers_of(records["track"], keys["key"], keys["track"])
    ms, event, source = (records[name].copy() for name in ("ms", "event", "source"))
    events = pl.DataFrame(
        {"user": owners_of(starts), "day": ms // 86_400_000, "track": track, "event": event, "source": source}
    )
    rows = in_order(starts, track, ms, event, records["repeat"])
    return listeners["user_id"], events[rows].cast({"day": pl.Date})
