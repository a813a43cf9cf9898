"""A new track that impressions say was shown on `lists.rest_after` days is out for some weeks."""

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import OF_OWN_MUSIC, Candidates, Rule
from mcta_tasks.ranking.search import find

DAYS = 28
"""Impressions count for so long."""


def bars(batch: Batch, candidates: Candidates, name: str) -> Array | bool:
    shown, most = batch.impressions, batch.settings.lists.rest_after
    if name in OF_OWN_MUSIC or not most or not len(shown.track):
        return False
    rows = find(Ragged(shown.starts, shown.track), candidates.user, candidates.track, batch.catalogue.size)
    return np.append(shown.days, 0)[rows] >= most


RULE = Rule(bars=bars)
