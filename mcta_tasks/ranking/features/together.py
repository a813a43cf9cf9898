"""What the listener's seeds pass on to a candidate, through the tracks played with them."""

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged
from mcta_tasks.model.kernels import kernel, row_adder, rows_in
from mcta_tasks.model.together import Neighbours, coming, prefetch_links
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates, Feature, Values
from mcta_tasks.ranking.seeds import VIEWS, seeds, views

add_views = row_adder(len(VIEWS))


def values(batch: Batch, candidates: Candidates) -> Values:
    tracks = Ragged(candidates.starts, candidates.track)
    return Values(
        passed_on(tracks, batch.pairs.track, seeds(batch), views(batch), batch.knowledge.neighbours)
    )


@kernel
def passed_on(candidates: Ragged, own: Array, seeds: Ragged, views: Array, links: Neighbours) -> Array:
    spare = len(candidates.values)  # this row takes what goes to other tracks, which saves a branch
    passed, row_of = (
        np.zeros((spare + 1, views.shape[1]), np.float32),
        np.full(len(links.starts), spare, np.int32),
    )
    for user in range(len(seeds.starts) - 1):
        for row in range(candidates.starts[user], candidates.starts[user + 1]):
            row_of[candidates.values[row]] = row
        for i in range(seeds.starts[user], seeds.starts[user + 1]):
            seed = seeds.values[i]
            prefetch_links(links, own[coming(seeds.values, i)])
            for link in rows_in(links.starts, own[seed]):
                add_views(passed, row_of[np.uint32(links.track[link])], views, seed, links.weight[link])
        for row in range(candidates.starts[user], candidates.starts[user + 1]):
            row_of[candidates.values[row]] = spare
    return passed[:spare]


COLUMNS = {f"together_{view}": f"From their tracks, {meaning}" for view, meaning in VIEWS.items()}
FEATURE = Feature("tracks played together with it", COLUMNS, values, source="together")
