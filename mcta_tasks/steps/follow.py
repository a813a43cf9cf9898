"""For each track, those played next. Only the radio reads them."""

import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.step import Step
from mcta_tasks.model.following import followers_of
from mcta_tasks.steps.arrays import SAMPLED, as_columns, sampled_plays


def follow(given: Inputs) -> pl.DataFrame:
    songs = given.read(tables.SONGS, columns=["key"])
    return songs.with_columns(**as_columns(followers_of(*sampled_plays(given), len(songs))))


STEP = Step(follow, "Find what is played next", reads=SAMPLED, writes=(tables.FOLLOWERS,), weekly=True)
