"""How high the paper's method puts a candidate."""

import numpy as np

from mcta_tasks.model.arrays import Ragged, owners_of
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import (
    Candidates,
    Feature,
    Values,
)
from mcta_tasks.ranking.search import find
from mcta_tasks.ranking.sources.cascade import reached


def values(batch: Batch, candidates: Candidates) -> Values:
    starts, track, *_ = reached(batch)
    place = np.arange(len(track)) - starts[owners_of(starts)]
    return Values(
        10 / (10 + place),
        find(Ragged(starts, track), candidates.user, candidates.track, batch.catalogue.size),
    )


FEATURE = Feature(
    "their interest points", {"cascade": "1 at the top, and half ten places down"}, values, source="cascade"
)
