import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.model.arrays import column, starts_of
from mcta_tasks.model.history import history_of
from mcta_tasks.model.popularity import around_the_clock, tally
from mcta_tasks.model.scores import DAY, in_order, track_scores
from mcta_tasks.pipeline.run import Run


def score(run: Run, chunk: int) -> tuple[pl.DataFrame, ...]:
    track_ids = run.read(tables.TRACK_IDS)["track_id"]
    listeners, log = _numbered_log(run, chunk, track_ids)
    user, track, ms, event, repeat = (column(log, name) for name in log.columns)
    rows = in_order(user, len(listeners), track, ms, event, repeat)
    starts = starts_of(np.bincount(user[rows], minlength=len(listeners)))
    age = -(ms[rows] // 1000)
    pairs, events = track_scores(starts, track[rows], age, event[rows], len(track_ids), run.settings.score)

    voter = ~(around_the_clock(events) & run.settings.score.screen_accounts)
    tallies = tally(pairs, history_of(pairs, events), voter, len(track_ids))
    heard = np.flatnonzero(tallies.any(axis=1))
    by_day = np.bincount((events.age - 1) // DAY)
    days = np.flatnonzero(by_day)
    return (
        listeners.with_columns(events=np.diff(events.starts), pairs=np.diff(pairs.starts), voter=voter),
        pl.DataFrame({name: getattr(events, name) for name in tables.EVENTS.schema}),
        pl.DataFrame({name: getattr(pairs, name) for name in tables.SCORES.schema}),
        pl.DataFrame({"day": np.datetime64(run.as_of) - 1 - days, "events": by_day[days]}),
        pl.DataFrame(np.column_stack([heard, tallies[heard]]), list(tables.TALLIES.schema), orient="row"),
    )


def _numbered_log(run: Run, chunk: int, track_ids: pl.Series) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The chunk's listeners, and their events with numbers for ids and times from the as-of instant."""
    log = (
        run.scan_log(run.past_sources)
        .filter(pl.col("hash").is_between(*run.hashes(chunk)), pl.col("timestamp") < run.instant)
        .select(
            "user_id",
            "hash",
            track=pl.col("track_id").cast(pl.Enum(track_ids)).to_physical().cast(pl.Int32),
            ms=pl.col("timestamp").dt.epoch("ms") - int(run.instant.timestamp() * 1000),
            event=pl.col("event").to_physical(),
            repeat="repeat",
        )
        .collect()
    )
    # A file's rows are sorted by hash, so a listener's id need be looked up only where it changes.
    changes = log["user_id"].ne_missing(log["user_id"].shift())
    stretches = log.select("user_id", "hash").filter(changes)
    listeners = stretches.unique("user_id").sort("hash", "user_id")
    numbers = stretches["user_id"].replace_strict(
        listeners["user_id"], np.arange(len(listeners), dtype=np.int32), return_dtype=pl.Int32
    )
    user = numbers.cast(pl.Int32).gather(changes.cum_sum() - 1).alias("user")
    return listeners, log.select(user, "track", "ms", "event", "repeat")
