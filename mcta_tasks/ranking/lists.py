"""A batch's finished lists: `for_you`, `discover`, `new_artists`, `new_releases` and the mixes."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, some_groups
from mcta_tasks.model.kernels import kernel
from mcta_tasks.ranking.batch import Batch, once
from mcta_tasks.ranking.candidates import Candidates, Proposal
from mcta_tasks.ranking.catalogue import Catalogue
from mcta_tasks.ranking.forest import Forest
from mcta_tasks.ranking.mixes import describe, mixes_of
from mcta_tasks.ranking.placing import Placed, Ranked, place
from mcta_tasks.ranking.ranker import expit, rank
from mcta_tasks.ranking.reasons import reasons_of
from mcta_tasks.ranking.sources import new_artists, releases, unite
from mcta_tasks.ranking.splicing import discover_of
from mcta_tasks.ranking.tastes import user_of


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
    yield _made(batch, place(batch, ranked, "for_you", settings.length, fill=True), "for_you")
    proposal, parts = new_artists.offered(batch)
    artists = _alone(
        batch, "new_artists", proposal, expit(parts.sum(axis=0)), "new_artists", new_artists.length_of(batch)
    )
    yield _made(batch, discover_of(batch, ranked, artists), "discover")
    if batch.catalogue.artists:
        yield _made(batch, artists, "new_artists")
    proposal, worth = releases.offered(batch)
    if len(worth):
        yield _made(
            batch, _alone(batch, "releases", proposal, worth, "new_releases", settings.length), "new_releases"
        )
    if settings.mixes:
        shown, score, _ = mixes_of(batch)
        kept, about = describe(batch, np.diff(shown.starts))
        *columns, score = some_groups([*shown, score], kept)
        made = _made(batch, Placed(Candidates(*columns), score, kept), "mix")
        yield made._replace(user=user_of(batch)[kept], about=about)


def _alone(batch: Batch, source: str, proposal: Proposal, score: Array, name: str, length: int) -> Placed:
    """A list from one source, which proposes in order."""
    candidates, rows = unite(batch, {source: proposal})
    return place(
        batch, Ranked(np.arange(batch.size), candidates, score[rows], np.arange(len(rows))), name, length
    )


def _made(batch: Batch, placed: Placed, name: str) -> MadeLists:
    shown, user, about = placed.shown, np.arange(batch.size), {"list": name, "eligible": placed.eligible}
    return MadeLists(
        user,
        about,
        shown.starts,
        _recordings(batch, shown),
        *reasons_of(batch, shown, name),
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
