"""Where candidates come from. A track's reason is that of the first source that put it forward."""

import numpy as np

from mcta_tasks.errors import MctaError
from mcta_tasks.model.arrays import Array, Ragged, starts_of
from mcta_tasks.model.kernels import kernel, rows_in
from mcta_tasks.ranking import declared
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates, Proposal, Source
from mcta_tasks.ranking.search import find

SOURCES: dict[str, Source] = declared(
    __name__,
    "SOURCE",
    "history",
    "releases",
    "together",
    "cascade",
    "artists",
    "new_artists",
    "factors",
    "trending",
)


PARTS = (*(name for name in SOURCES if name != "new_artists"), "tastes")
"""What `ranker.without` may name."""


def number_of(source: str) -> int:
    return list(SOURCES).index(source)


def candidates_of(batch: Batch) -> Candidates:
    without = batch.settings.ranker.without
    if unknown := set(without) - set(PARTS):
        raise MctaError(
            f"ranker.without: there is no source {min(unknown)}. Choose from: {', '.join(PARTS)}."
        )
    proposals = {name: source.propose(batch) for name, source in SOURCES.items() if name not in without}
    return unite(batch, proposals)[0]


def unite(batch: Batch, proposals: dict[str, Proposal]) -> tuple[Candidates, Array]:
    """Each listener's allowed tracks once, from the first proposal that has them; and their rows in all."""
    parts = [np.broadcast_arrays(*proposal, number_of(name)) for name, proposal in proposals.items()]
    user, track, via, source = (
        np.concatenate([np.empty(0, int), *(part[n] for part in parts)], dtype=np.int32) for n in range(4)
    )
    sizes = [np.bincount(proposal.user, minlength=batch.size) for proposal in proposals.values()]
    if any((np.diff(proposal.user) < 0).any() for proposal in proposals.values()):
        raise ValueError("A source must propose in order of listener.")
    bounds = starts_of(np.ravel(sizes).astype(int))
    starts, rows = distinct(
        bounds, track, batch.catalogue.allowed.take(track), batch.size, batch.catalogue.size
    )
    user, track = user[rows], track[rows]
    pair = find(batch.tracks, user, track, batch.catalogue.size)
    return Candidates(starts, user, track, pair, source[rows], via[rows]), rows


@kernel
def distinct(bounds: Array, track: Array, allowed: Array, users: int, tracks: int) -> Ragged:
    """`bounds` has a group for each source and listener."""
    starts, rows, end = np.zeros(users + 1, np.int64), np.empty(len(track), np.int64), 0
    taken_by = np.full(tracks, -1, np.int32)
    for user in range(users):
        for group in range(user, len(bounds) - 1, users):
            for row in rows_in(bounds, group):
                rows[np.uint64(end)], own = row, np.uint32(track[row])
                end += allowed[row] & (taken_by[own] != user)
                taken_by[own] = user
        starts[user + 1] = end
    return Ragged(starts, rows[:end])
