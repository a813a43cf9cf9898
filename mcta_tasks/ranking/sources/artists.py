"""The most played new tracks of the listener's leading artists."""

import numpy as np

from mcta_tasks.model.arrays import owners_of
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import (
    Proposal,
    Reason,
    Source,
)
from mcta_tasks.ranking.search import best, first_unheard
from mcta_tasks.ranking.seeds import HABIT, OVERALL, affinities

ARTISTS, TRACKS_EACH = 3, 4


def propose(batch: Batch) -> Proposal:
    (artists, affinity), catalogue = affinities(batch), batch.catalogue
    worth = affinity[:, OVERALL] + affinity[:, HABIT]
    leading = best(artists, np.ones(len(worth), bool), worth, ARTISTS + batch.extra // 10, catalogue.artists)
    user, artist = owners_of(leading.starts), artists.values[leading.values]
    found = first_unheard(batch.pairs, user, catalogue.by_artist, artist, TRACKS_EACH, catalogue.size)
    return Proposal(user[owners_of(found.starts)], catalogue.by_artist.values[found.values])


SOURCE = Source(
    propose, ("More from {artist}, whom you listen to",), lambda batch, shown: Reason(0, shown.track)
)
