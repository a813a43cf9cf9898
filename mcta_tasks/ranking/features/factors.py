"""How near a candidate's factors are to the listener's."""

import numpy as np

from mcta_tasks.model.factors import direction_of, products
from mcta_tasks.model.sequence import LATELY_25
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates, Feature, Values
from mcta_tasks.ranking.sources.factors import direction

COLUMNS = {
    "alike": "The cosine to those of the last month's plays",
    "alike_lately": "The same for the last few dozen",
    "likely": "The first, times how much the track is played",
}


def values(batch: Batch, candidates: Candidates) -> Values:
    factors = batch.knowledge.track_factors
    row, lately = (
        factors.row[candidates.track],
        direction_of(batch.tracks, batch.sequences[0][:, LATELY_25], factors),
    )
    alike, alike_lately = (
        products(own, candidates.user, factors.direction, row) for own in (direction(batch), lately)
    )
    likely = np.maximum(alike, 0) * factors.outward[row] / max(1e-9, factors.outward.max())
    return Values(np.column_stack([alike, alike_lately, likely]))


FEATURE = Feature("what listeners like them play", COLUMNS, values, ("new",), source="factors")
