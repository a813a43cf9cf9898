"""The paper's method: the best tracks of the merged points nearest to the listener's own.

Points are found only if `ranker.method` is `cascade`. Without them it has nothing to propose.
"""

import numpy as np

from mcta_tasks.model.arrays import Array, owners_of
from mcta_tasks.model.cascade import Matches, Reached, match_points, reach_tracks
from mcta_tasks.ranking.batch import Batch, once
from mcta_tasks.ranking.candidates import Proposal, Source, because_of_lead


@once
def matches(batch: Batch) -> Matches:
    assert (cascade := batch.knowledge.cascade)
    shared = cascade.vectors, cascade.merged.centres, cascade.shortlists
    return match_points(batch.pairs, batch.points, *shared, batch.settings.merge.exact)


@once
def reached(batch: Batch) -> Reached:
    """Each listener's tracks by the paper's score, down to enough new ones for a list."""
    if not (cascade := batch.knowledge.cascade):
        return Reached(np.zeros(batch.size + 1, int), *np.zeros((3, 0), np.int32))
    lists = batch.settings.lists
    depth = lists.length * (3 if lists.artist_cap or lists.for_you_artist_cap or lists.rest_after else 1)
    return reach_tracks(
        batch.pairs, batch.points, matches(batch), cascade.merged, batch.catalogue.allowed, depth
    )


def anchors(batch: Batch) -> Array:
    """The pair that started each point."""
    points = batch.points
    return batch.pairs.starts[owners_of(points.starts)] + points.members[points.member_starts[:-1]]


def propose(batch: Batch) -> Proposal:
    starts, track, _, point = reached(batch)
    return Proposal(owners_of(starts), track, anchors(batch)[point])


SOURCE = Source(
    propose, ("Because you listen to {artist}|Liked by others who share a taste of yours",), because_of_lead
)
