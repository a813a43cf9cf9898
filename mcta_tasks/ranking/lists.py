"""A batch's finished lists: `for_you`, `discover` and the mixes."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged
from mcta_tasks.model.kernels import kernel
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.forest import Forest
from mcta_tasks.ranking.mixes import describe, mix_candidates
from mcta_tasks.ranking.placing import Placed, place
from mcta_tasks.ranking.ranker import rank
from mcta_tasks.ranking.reasons import reasons_of
from mcta_tasks.ranking.tastes import choose_tastes


class MadeLists(NamedTuple):
    user: Array
    about: dict[str, Any]
    """The other columns of the table `lists`."""
    starts: Array
    track: Array
    reason: Array
    also: Array
    score: Array


def lists_of(batch: Batch, rankers: Mapping[str, Forest]) -> Iterator[MadeLists]:
    settings, ranked = batch.settings.lists, rank(batch, rankers)
    for name in ("for_you", "discover"):
        for placed in place(batch, ranked, name, settings.length, fill=True):
            yield _made(batch, placed, placed.group, list=name, eligible=placed.eligible)
    if settings.mixes:
        tastes = choose_tastes(batch)
        for placed in place(batch, mix_candidates(batch, tastes), "mix", settings.mix_length, fill=False):
            kept, about = describe(batch, tastes, np.diff(placed.shown.starts))
            starts, rows = Ragged(placed.shown.starts, np.arange(len(placed.score))).select(kept)
            placed = placed._replace(shown=placed.shown.take(starts, rows), score=placed.score[rows])
            yield _made(batch, placed, tastes.user[kept], **about)


def _made(batch: Batch, placed: Placed, user: Array, **about: Any) -> MadeLists:
    shown = placed.shown
    return MadeLists(
        user, about, shown.starts, shown.track, *reasons_of(batch, shown), falling(shown.starts, placed.score)
    )


@kernel
def falling(starts: Array, scores: Array) -> Array:
    """A track that a rule moved down shows no more than the one above it."""
    shown = np.empty(len(scores), np.float32)
    for group in range(len(starts) - 1):
        ceiling = np.float32(1)
        for i in range(starts[group], starts[group + 1]):
            ceiling = shown[i] = min(ceiling, scores[i])
    return shown
