"""Which tracks are similar enough to share a point. That is the same for all listeners, so is found once."""

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, grouped, has_vector, unit
from mcta_tasks.model.nearest import above, index_of
from mcta_tasks.settings.model import Cluster

# A track keeps its nearest 2,000, or fewer where crowded vectors would otherwise fill the memory.
MOST_SIMILAR, MOST_LINKS = 2_000, 30_000_000


def similar_tracks(vectors: Array, listeners: Array, settings: Cluster) -> Ragged:
    """Cosine between two well-known tracks, and otherwise Pearson on their vectors turned into bits."""
    present = has_vector(vectors)
    known = {"mix": listeners >= settings.known_listeners, "cosine": present, "pearson": ~present}
    common = np.flatnonzero(present & known[settings.similarity])
    rare = np.flatnonzero(present & ~known[settings.similarity])
    most = min(MOST_SIMILAR, MOST_LINKS // max(1, int(present.sum())))

    def links(rows: Array, queries: Array, base: Array) -> Array:
        index = index_of(rows[base], len(queries))
        query, match, _ = above(index, rows[queries], settings.threshold, most)
        return np.stack([queries[query], base[match]]).astype(np.int32)

    bits = (vectors > settings.cut).astype(np.float32)
    centred = unit(bits - bits.mean(axis=1, keepdims=True))  # Pearson is the cosine of these
    across = links(centred, rare, common)
    within = links(unit(vectors), common, common), links(centred, rare, rare)
    track, other = np.hstack([*within, across, across[::-1]])
    track, other = track[track != other], other[track != other]
    starts, rows = grouped(track, len(vectors))
    return Ragged(starts, other[rows])
