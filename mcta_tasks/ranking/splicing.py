"""`discover`, with new artists at even places. They only move its other tracks apart, so the rules hold."""

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, end_to_end
from mcta_tasks.model.kernels import kernel
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates
from mcta_tasks.ranking.placing import Placed, Ranked, place
from mcta_tasks.spacing import SPAN


def discover_of(batch: Batch, ranked: Ranked, artists: Placed) -> Placed:
    lists, rows = batch.settings.lists, np.arange(len(artists.score))
    is_theirs = np.diff(np.arange(lists.length + 1) * lists.new_artists // SPAN) > 0
    offered = Ranked(np.arange(batch.size), artists.shown, artists.score, rows)
    theirs = place(batch, offered, "discover", int(is_theirs.sum()), top=lists.new_artists).shown
    but = Ragged(theirs.starts, batch.catalogue.artist[theirs.track])
    own = place(batch, ranked, "discover", lists.length, fill=True, but=but, top=SPAN - lists.new_artists)
    # A score of 1 is shown as that of the track above.
    starts, *columns, score = end_to_end(
        [[*own.shown, own.score], [*theirs, np.ones(len(theirs.track), np.float32)]]
    )
    starts, rows = in_places(starts, is_theirs)
    return Placed(
        Candidates(starts, *columns).take(starts, rows), score[rows], own.eligible + np.diff(theirs.starts)
    )


@kernel
def in_places(both: Array, is_second: Array) -> Ragged:
    """Each group of the first half with its fellow of the second. When one runs out, the other goes on."""
    groups = (len(both) - 1) // 2
    starts, rows, end = np.zeros(groups + 1, np.int64), np.empty(both[-1], np.int64), 0
    for group in range(groups):
        first, second = both[group], both[groups + group]
        for n in range(min(len(is_second), both[group + 1] - first + both[groups + group + 1] - second)):
            takes_second = first == both[group + 1] or (is_second[n] and second < both[groups + group + 1])
            rows[end] = second if takes_second else first
            first, second, end = first + 1 - takes_second, second + takes_second, end + 1
        starts[group + 1] = end
    return Ragged(starts, rows[:end])
