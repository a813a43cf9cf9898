"""The chances that the listener has had to play a candidate, and let go by."""

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged
from mcta_tasks.model.kernels import kernel, rows_in
from mcta_tasks.model.together import Neighbours, coming, prefetch_links
from mcta_tasks.ranking.batch import Batch, Knowledge, once
from mcta_tasks.ranking.candidates import Candidates, Feature, Values

COLUMNS = {
    "missed": "How much others play it close to any of their tracks",
    "cohesion": "How much it is played among the same few tracks, as on an album",
}


@once
def cohesion(knowledge: Knowledge) -> Array:
    starts, _, weight = knowledge.neighbours
    return np.add.reduceat(np.pad(weight, (0, 1)), starts[:-1]) * (np.diff(starts) > 0)


def values(batch: Batch, candidates: Candidates) -> Values:
    tracks = Ragged(candidates.starts, candidates.track)
    missed = linked_from(batch.library, tracks, batch.knowledge.neighbours)
    return Values(np.column_stack([missed, cohesion(batch.knowledge)[candidates.track]]))


@kernel
def linked_from(own: Ragged, candidates: Ragged, links: Neighbours) -> Array:
    """The weight of all the links to each candidate from its listener's tracks."""
    found, total = np.empty(len(candidates.values), np.float32), np.zeros(len(links.starts), np.float32)
    for user in range(len(own.starts) - 1):
        for row in rows_in(candidates.starts, user):
            total[candidates.values[row]] = 0  # no other total is read
        for i in range(own.starts[user], own.starts[user + 1]):
            prefetch_links(links, coming(own.values, i))
            for link in rows_in(links.starts, own.values[i]):
                total[np.uint32(links.track[link])] += links.weight[link]
        for row in rows_in(candidates.starts, user):
            found[row] = total[candidates.values[row]]
    return found


FEATURE = Feature("tracks played together with it", COLUMNS, values, ("new",), source="together")
