"""For each track, those played close to it."""

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.step import Step
from mcta_tasks.model.together import played_together
from mcta_tasks.steps.arrays import SAMPLED, as_columns, sampled_plays


def neighbours(given: Inputs) -> pl.DataFrame:
    songs = given.read(tables.SONGS, columns=["key"])
    return songs.with_columns(**as_columns(played_together(*sampled_plays(given), np.zeros(len(songs)))))


STEP = Step(
    neighbours, "Find tracks played together", reads=SAMPLED, writes=(tables.NEIGHBOURS,), weekly=True
)
