"""For each track, those played close to it."""

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.step import Step
from mcta_tasks.model.arrays import owners_of, starts_of
from mcta_tasks.model.together import played_together
from mcta_tasks.steps.arrays import SAMPLED, read_plays, sample_share, voters


def neighbours(given: Inputs) -> pl.DataFrame:
    sample = [read_plays(given, chunk, chosen) for chunk, _, chosen in voters(given, sample_share(given))]
    found = played_together(
        starts_of(np.concatenate([np.diff(plays.starts) for plays in sample])),
        np.concatenate([plays.track for plays in sample]),
        np.concatenate([plays.age for plays in sample]),
        given.rows(tables.SONGS),
    )
    return pl.DataFrame({"track": owners_of(found.starts), "neighbour": found.track, "weight": found.weight})


STEP = Step(neighbours, "Find tracks played together", reads=SAMPLED, writes=(tables.NEIGHBOURS,))
