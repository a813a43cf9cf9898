"""For each track, those played next. It is daily, as a new album is played in order from its first day."""

import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.step import Step
from mcta_tasks.model.following import followers_of
from mcta_tasks.model.scores import DAY
from mcta_tasks.steps.arrays import SAMPLED, as_columns, sampled_plays


def follow(given: Inputs) -> pl.DataFrame:
    starts, track, age = sampled_plays(given)
    # Aged as of Monday, a track's row stays the same while nobody plays it, and is not published again.
    age = age - given.as_of.weekday() * DAY
    return pl.DataFrame(as_columns(followers_of(starts, track, age, given.rows(tables.SONGS))))


STEP = Step(follow, "Find what is played next", reads=SAMPLED, writes=(tables.FOLLOWERS,))
