"""The new tracks that most listeners played in the last weeks."""

import numpy as np

from mcta_tasks.model.arrays import Ragged, owners_of, starts_of
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates, Proposal, Reason, Source
from mcta_tasks.ranking.search import first_unheard

PROPOSED = 10


def propose(batch: Batch) -> Proposal:
    user, trending = np.flatnonzero(batch.likes_any), batch.catalogue.trending
    chart = Ragged(starts_of([len(trending)]), trending)
    found = first_unheard(batch.tracks, user, chart, np.zeros_like(user), PROPOSED, batch.catalogue.size)
    return Proposal(user[owners_of(found.starts)], trending[found.values])


def reason(batch: Batch, shown: Candidates) -> Reason:
    """A short list is filled from further down the chart too."""
    return Reason(batch.catalogue.dormant[shown.track])


SOURCE = Source(propose, ("Popular right now", "Popular in the past months"), reason)
