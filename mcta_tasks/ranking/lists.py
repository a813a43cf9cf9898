"""A batch's finished lists: `for_you`, `discover`, `new_releases` and the mixes."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged
from mcta_tasks.model.kernels import kernel
from mcta_tasks.ranking.batch import Batch, once
from mcta_tasks.ranking.candidates import Candidates
from mcta_tasks.ranking.catalogue import Catalogue
from mcta_tasks.ranking.forest import Forest
from mcta_tasks.ranking.mixes import describe, mix_candidates
from mcta_tasks.ranking.placing import Placed, Ranked, place
from mcta_tasks.ranking.ranker import rank
from mcta_tasks.ranking.reasons import reasons_of
from mcta_tasks.ranking.sources import unite
from mcta_tasks.ranking.sources.releases import offered
from mcta_tasks.ranking.tastes import choose_tastes


class MadeLists(NamedTuple):
    user: Array
    about: dict[str, Any]
    """The other columns of the table `lists`."""
    starts: Array
    recording: Array
    reason: Array
    also: Array
    score: Array


def lists_of(batch: Batch, rankers: Mapping[str, Forest]) -> Iterator[MadeLists]:
    settings, ranked = batch.settings.lists, rank(batch, rankers)
    for name in ("for_you", "discover"):
        for placed in place(batch, ranked, name, settings.length, fill=True):
            yield _made(batch, placed, placed.group, list=name, eligible=placed.eligible)
    proposal, worth = offered(batch)
    if len(worth):
        candidates = unite(batch, {"releases": proposal})
        ranked = Ranked(np.arange(batch.size), candidates, worth, np.arange(len(worth)))
        for placed in place(batch, ranked, "new_releases", settings.length, fill=False):
            yield _made(batch, placed, placed.group, list="new_releases", eligible=placed.eligible)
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
        user,
        about,
        shown.starts,
        _recordings(batch, shown),
        *reasons_of(batch, shown),
        falling(shown.starts, placed.score),
    )


def _recordings(batch: Batch, shown: Candidates) -> Array:
    """The listener's own version of each track if it may be served, and else the usual one."""
    found, is_open = _usual(batch.catalogue)[shown.track], batch.catalogue.is_open
    if is_open is not None and len(is_open) > batch.catalogue.size:
        own = np.append(batch.pairs.recording, -1)[shown.pair]
        found = np.where((own >= 0) & is_open[own], own, found)
    return found


@once
def _usual(catalogue: Catalogue) -> Array:
    return catalogue.chart["recording"].fill_null(-1).to_numpy()


@kernel
def falling(starts: Array, scores: Array) -> Array:
    """A track that a rule moved down shows no more than the one above it."""
    shown = np.empty(len(scores), np.float32)
    for group in range(len(starts) - 1):
        ceiling = np.float32(1)
        for i in range(starts[group], starts[group + 1]):
            ceiling = shown[i] = min(ceiling, scores[i])
    return shown
