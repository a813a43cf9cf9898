"""The listener's history with a candidate's own closest neighbours, which are often its album."""

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged
from mcta_tasks.model.history import DAYS, DAYS_14, FIRST_AGE
from mcta_tasks.model.kernels import kernel, row_adder
from mcta_tasks.model.together import Neighbours, coming, prefetch_links
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates, Feature, Values

CLOSEST = 8
COLUMNS = {
    "around_heard": "The share of them that they like",
    "around_found": "How lately they found them",
    "around_days_14": "The days on which they played them, in the last weeks",
    "around_days": "The same in the whole window",
}
add_row = row_adder(WIDTH := len(COLUMNS))


def values(batch: Batch, candidates: Candidates) -> Values:
    history = batch.history
    own = np.column_stack(
        [batch.liked, 10 / (10 + history[:, FIRST_AGE]), history[:, DAYS_14], history[:, DAYS]]
    )
    own = np.vstack([own * batch.liked[:, None], np.zeros((1, len(COLUMNS)), np.float32)])
    return Values(
        mean_around(
            Ragged(candidates.starts, candidates.track), batch.tracks, own, batch.knowledge.neighbours
        )
    )


@kernel
def mean_around(candidates: Ragged, tracks: Ragged, own: Array, links: Neighbours) -> Array:
    """`own` has a row for each of `tracks`, and a last one of zeros for all others."""
    means, unheard = np.zeros((len(candidates.values), own.shape[1]), np.float32), len(own) - 1
    pair_of = np.full(len(links.starts), unheard, np.int32)
    for user in range(len(tracks.starts) - 1):
        for pair in range(tracks.starts[user], tracks.starts[user + 1]):
            pair_of[tracks.values[pair]] = pair
        for row in range(candidates.starts[user], candidates.starts[user + 1]):
            prefetch_links(links, coming(candidates.values, row))
            first, end = links.starts[candidates.values[row]], links.starts[candidates.values[row] + 1]
            closest, total = range(np.uint64(first), np.uint64(min(end, first + CLOSEST))), np.float32(1e-6)
            for link in closest:
                total += links.weight[link]
            scale = np.float32(1) / total
            for link in closest:
                add_row(means, row, own, pair_of[np.uint32(links.track[link])], links.weight[link] * scale)
        for pair in range(tracks.starts[user], tracks.starts[user + 1]):
            pair_of[tracks.values[pair]] = unheard
    return means


FEATURE = Feature("tracks played together with it", COLUMNS, values, ("new",))
