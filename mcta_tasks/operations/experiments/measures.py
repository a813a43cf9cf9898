"""What each listener did on the days of an experiment and in the weeks before, added up by arm."""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.arms import are_in
from mcta_tasks.engine.run import Run
from mcta_tasks.model.arrays import Array
from mcta_tasks.operations.usage import ACTS, events_of
from mcta_tasks.serving.experiments import Reading, Sums

DAYS_BEFORE = 28
OF_THE_LISTS = tuple(f"list_{act}" for act in ACTS)


def sums_of(run: Run, chunk: int, reading: Reading) -> dict[str, dict[str, Sums]]:
    """By arm and measure, over a chunk's listeners."""
    user_ids, measures = measures_of(run, chunk, reading.began, reading.days)
    arms = {arm: are_in(reading.experiment, arm, user_ids) for arm in reading.experiment.shares}
    return {
        arm: {name: sums_over(y[chosen], x[chosen]) for name, (y, x) in measures.items()}
        for arm, chosen in arms.items()
    }


def measures_of(
    run: Run, chunk: int, began: date, days: Sequence[date]
) -> tuple[pl.Series, dict[str, list[Array]]]:
    """The listeners who had lists by the last day, and their counts on these days and before it began."""
    user_ids, events = events_of(run, chunk, run.read(tables.TRACK_IDS, columns=["key", "track"]))
    known = np.flatnonzero(np.bincount(events.filter(pl.col("day") < max(days))["user"].to_numpy()))
    before = [began - timedelta(n + 1) for n in range(DAYS_BEFORE)]
    artists = run.read(tables.SONGS, columns=["performer"])["performer"].rank("dense")
    return user_ids[known], {
        name: [_per_listener(rows, period, len(user_ids))[known] for period in (days, before)]
        for name, rows in _counted(events, before[-1], artists).items()
    }


def sums_over(y: Array, x: Array) -> Sums:
    return Sums(len(y), *map(int, (np.count_nonzero(y), y.sum(), x.sum(), y @ y, x @ x, x @ y)))


def _counted(events: pl.DataFrame, since: date, artists: pl.Series) -> dict[str, pl.DataFrame]:
    """For each measure, the user and day of all that counts towards it."""
    recent = events.filter(pl.col("day") >= since)
    tracks = events.filter(ACTS["plays"]).group_by("user", "track").agg(pl.min("day"))
    by_artist = tracks.with_columns(artist=artists[tracks["track"]]).drop_nulls()
    return {
        "plays": recent.filter(ACTS["plays"]),
        "days_active": recent.select("user", "day").unique(),
        "first_plays_of_tracks": tracks,
        "first_plays_of_artists": by_artist.group_by("user", "artist").agg(pl.min("day")),
    } | {
        name: recent.filter(pl.col("source") != 0, act)
        for name, act in zip(OF_THE_LISTS, ACTS.values(), strict=True)
    }


def _per_listener(rows: pl.DataFrame, days: Sequence[date], listeners: int) -> Array:
    return np.bincount(rows.filter(pl.col("day").is_in(days))["user"].to_numpy(), minlength=listeners)
