"""The paper's method: the best new tracks of the merged points nearest to the listener's own."""

import numpy as np

from mcta_tasks.model.arrays import Ragged, owners_of
from mcta_tasks.model.cascade import Reached, reach_tracks
from mcta_tasks.ranking.batch import Batch, once
from mcta_tasks.ranking.candidates import (
    Candidates,
    Proposal,
    Reason,
    Source,
)
from mcta_tasks.ranking.search import first_unheard
from mcta_tasks.ranking.tastes import leading_tracks

PROPOSED, DEPTH = 10, 20


def reach(batch: Batch, depth: int) -> Reached:
    """Each listener's tracks by the paper's score, down to the `depth`-th new one."""
    merged, allowed = batch.knowledge.merged, batch.catalogue.allowed
    return reach_tracks(batch.pairs, batch.points, batch.matches, merged, allowed, depth)


@once
def reached(batch: Batch) -> Reached:
    return reach(batch, DEPTH)


def propose(batch: Batch) -> Proposal:
    starts, track, _, point = reached(batch)
    everyone = np.arange(batch.size)
    found = first_unheard(
        batch.pairs, everyone, Ragged(starts, track), everyone, PROPOSED, batch.catalogue.size
    )
    return Proposal(owners_of(found.starts), track[found.values], via=point[found.values])


def reason(batch: Batch, shown: Candidates) -> Reason:
    first, second = leading_tracks(batch)[shown.via].T
    return Reason(subject=first, also=second)


SOURCE = Source(
    propose, ("Because you listen to {artist}|Liked by others who share a taste of yours",), reason
)
