"""One of the listener's artists, or one track that has no artist, leads to only so many of ten new tracks."""

import numpy as np

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.kernels import kernel
from mcta_tasks.ranking.batch import Batch, once
from mcta_tasks.ranking.candidates import Candidates, Limit, Rule
from mcta_tasks.ranking.seeds import own_artists

MOST = {"discover": 7, "new_artists": 3}


def limit(batch: Batch, candidates: Candidates, name: str) -> Limit | None:
    if name not in MOST or batch.settings.ranker.method == "cascade":
        return None
    return Limit(if_there_are_others(_seed_of(batch), candidates.starts, candidates.via), MOST[name])


@once
def _seed_of(batch: Batch) -> Array:
    row = own_artists(batch).of_pair
    return np.where(row < 0, len(row) + np.arange(len(row), dtype=np.int32), row)


@kernel
def if_there_are_others(key_of_pair: Array, starts: Array, via: Array) -> Array:
    """Each candidate's key. A list whose candidates have only one is not limited."""
    key = np.empty(len(via), np.int32)
    for group in range(len(starts) - 1):
        first, several = -1, False
        for row in range(starts[group], starts[group + 1]):
            key[row] = key_of_pair[via[row]] if via[row] >= 0 else -1
            first = key[row] if first < 0 else first
            several |= (key[row] >= 0) & (key[row] != first)
        if not several:
            key[starts[group] : starts[group + 1]] = -1
    return key


RULE = Rule(limit=limit)
