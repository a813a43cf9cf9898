"""Of the most played tracks, the new ones that listeners like this one play most."""

import numpy as np

from mcta_tasks.model.arrays import Array, owners_of
from mcta_tasks.model.factors import Factors, direction_of, highest_products
from mcta_tasks.model.history import DAYS_30
from mcta_tasks.ranking.batch import Batch, Knowledge, once
from mcta_tasks.ranking.candidates import Proposal, Source

PROPOSED, SEARCHED = 12, 1_000


def likeliest(factors: Factors, allowed: Array) -> tuple[Array, Array]:
    """A column for each of the items that can have the highest products, and those items."""
    length = factors.outward[factors.row] * allowed
    items = np.argsort(-length, kind="stable")[: min(SEARCHED, np.count_nonzero(length))].astype(np.int32)
    return (factors.direction[factors.row[items]] * length[items, None]).T.copy(), items


@once
def _likeliest(knowledge: Knowledge) -> tuple[Array, Array]:
    return likeliest(knowledge.track_factors, knowledge.catalogue.allowed & knowledge.catalogue.in_season)


@once
def direction(batch: Batch) -> Array:
    return direction_of(batch.tracks, batch.history[:, DAYS_30] * batch.liked, batch.knowledge.track_factors)


def propose(batch: Batch) -> Proposal:
    found = highest_products(
        direction(batch), *_likeliest(batch.knowledge), batch.tracks, PROPOSED, batch.catalogue.size
    )
    return Proposal(owners_of(found.starts), found.values)


SOURCE = Source(propose, ("Popular with listeners like you",))
