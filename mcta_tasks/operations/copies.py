"""The near copies that were left out of a sample's events, so that the last gate can still see them."""

from collections.abc import Iterable
from datetime import date, timedelta

import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.packed_logs import as_frame, unpack_log
from mcta_tasks.engine.parsed_files import read_log_rows
from mcta_tasks.engine.run import Run
from mcta_tasks.gates.last_day import USUAL_DAYS
from mcta_tasks.model.sampling import fingerprints, listener_hashes, numbers_of
from mcta_tasks.operations.sample import Sample


def with_copies(run: Run, sample: Sample, days: Iterable[date]) -> pl.DataFrame:
    """The sample's events, with their copies on these days and on those that they are compared with."""
    since = run.instant - (run.as_of - min(days, default=run.as_of)) - timedelta(USUAL_DAYS)
    logs = [log for log in run.past_logs if max(log.days) >= str(since.date())]
    if not logs or sample.user_ids.is_empty():
        return sample.events
    rows = read_log_rows(run.store, logs, (0, int(listener_hashes(sample.user_ids).max())))
    rows = rows.filter(pl.col("user_id").is_in(sample.user_ids.implode()))
    listeners, log = unpack_log(rows, run.settings.exclude.dates, run.instant, since, copies=True)
    copies = as_frame(log).unique()  # a file that was delivered twice is no odd day
    found = copies.select(
        track=numbers_of(copies["track_id"], *run.read(tables.TRACK_IDS, columns=["key", "track"])),
        event=pl.col("event").to_physical(),
        user=numbers_of(*map(fingerprints, (listeners["user_id"], sample.user_ids)))[copies["user_id"]],
        age=(run.instant - pl.col("timestamp")).dt.total_milliseconds() / 86_400_000,
    )
    return pl.concat([sample.events, found.select(sample.events.columns).cast(sample.events.schema)])
