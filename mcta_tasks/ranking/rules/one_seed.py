"""One of the listener's artists, or one track that has no artist, leads to only so many of ten new tracks."""

import numpy as np

from mcta_tasks.model.arrays import Array, owners_of
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates, Limit, Rule
from mcta_tasks.ranking.seeds import own_artists

MOST = {"discover": 7, "new_artists": 3}


def limit(batch: Batch, candidates: Candidates, name: str) -> Limit | None:
    if name not in MOST or batch.settings.ranker.method == "cascade":
        return None
    row = own_artists(batch).of_pair
    seed = np.append(np.where(row < 0, len(row) + np.arange(len(row)), row), -1)[candidates.via]
    return Limit(if_there_are_others(seed, candidates.starts), MOST[name])


def if_there_are_others(key: Array, starts: Array) -> Array:
    """A list whose candidates have only one key is not limited."""
    owner = owners_of(starts)
    highest = np.maximum.reduceat(np.append(key, -1), starts[:-1])[owner]
    return np.where(np.bincount(owner, (key >= 0) & (key < highest))[owner] > 0, key, -1)


RULE = Rule(limit=limit)
