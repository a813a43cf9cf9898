"""The listeners with the lowest hashes, who are much the same from day to day, and what they did."""

from typing import NamedTuple

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.run import Run

SAMPLE = 2_000


class Sample(NamedTuple):
    user_ids: pl.Series
    events: pl.DataFrame
    """user (a row of `user_ids`), track, event, and age in days."""


def sample_of(run: Run) -> Sample:
    user_ids, frames = pl.Series("user_id", dtype=pl.String), []
    for chunk in range(run.chunks):
        if len(user_ids) == SAMPLE:
            break
        listeners = run.read(tables.LISTENERS, chunk).head(SAMPLE - len(user_ids))
        counts, pairs = listeners["events"].to_numpy(), listeners["pairs"].to_numpy()
        events, user = (
            run.read(tables.EVENTS, chunk).head(counts.sum()),
            np.arange(len(counts)).repeat(counts),
        )
        track = run.read(tables.SCORES, chunk, ["track"])["track"]
        track = track[(pairs.cumsum() - pairs)[user] + events["pair"].to_numpy()]
        frames.append(events.select(track, "event", user=len(user_ids) + user, age=pl.col("age") / 86_400))
        user_ids.append(listeners["user_id"])
    return Sample(user_ids, pl.concat(frames))
