"""A batch's finished lists: `for_you`, `discover` and the mixes."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, best_first, kernel
from mcta_tasks.model.scores import IN_WINDOW, REJECTED
from mcta_tasks.ranking.candidates import Candidates
from mcta_tasks.ranking.mixes import choose_tastes, in_turn, mix_candidates
from mcta_tasks.ranking.ranker import Ranker
from mcta_tasks.ranking.reasons import leading_tracks, reasons_of
from mcta_tasks.ranking.rules import pick
from mcta_tasks.ranking.scoring import Batch


class Lists(NamedTuple):
    """Lists of one kind. The last four arrays have a row for each track of each list."""

    kind: str
    user: Array
    eligible: Array
    point: Array
    """The taste behind a mix, or -1."""
    leading: Array
    """The taste's two leading tracks, or -1."""
    starts: Array
    track: Array
    reason: Array
    also: Array
    score: Array


def lists_of(batch: Batch, rankers: Mapping[str, Ranker]) -> Iterator[Lists]:
    pairs, points, rules = batch.pairs, batch.points, batch.settings.lists
    catalogue, first_point = batch.knowledge.catalogue, points.starts[0]
    leading = leading_tracks(pairs, points, catalogue.artist)
    marks = pairs.marks[pairs.starts[0] : pairs.starts[-1]]
    rejected = (marks & REJECTED > 0) & rules.drop_rejected
    known = rejected | (marks & IN_WINDOW > 0) | rules.discover_unplayed_ever

    def finish(
        kind: str, user: Array, point: Array, candidates: Candidates, order: Array, scores: Array
    ) -> Lists:
        barred, length, cap = {
            "for_you": (rejected, rules.length, rules.for_you_artist_cap),
            "discover": (known, rules.length, rules.artist_cap),
            "mix": (rejected, rules.mix_length, rules.artist_cap),
        }[kind]
        ranked = candidates.starts, order, candidates.track
        picks = pick(pairs, barred, user, *ranked, catalogue, length, cap, kind != "mix")
        reasons = reasons_of(picks, candidates, pairs, batch.history, leading, first_point)
        names = leading[point - first_point] if kind == "mix" else np.full((len(user), 2), -1, np.int32)
        shown = _falling(picks.starts, picks.row, scores)
        return Lists(kind, user, picks.eligible, point, names, picks.starts, picks.track, *reasons, shown)

    everyone = np.arange(len(pairs.starts) - 1, dtype=np.int32)
    order, scores = batch.ranked(rankers)
    for kind in ("for_you", "discover"):
        yield finish(kind, everyone, np.full(len(everyone), -1), batch.candidates, order, scores)

    if rules.mixes:
        tastes = choose_tastes(points, batch.matches, leading, catalogue.artist, rules.mixes)
        shared = batch.knowledge.merged, batch.knowledge.neighbours, catalogue.allowed
        candidates, worth = mix_candidates(tastes, pairs, points, batch.matches, *shared, rules.mix_length)
        order = in_turn(candidates.starts, best_first(candidates.starts, worth), candidates.pair)
        yield finish("mix", tastes.user, tastes.point, candidates, order, worth / (1 + worth))


@kernel
def _falling(starts: Array, row: Array, scores: Array) -> Array:
    """A track that a rule moved down shows no more than the one above it, and a filler shows 0."""
    shown = np.empty(len(row), np.float32)
    for group in range(len(starts) - 1):
        ceiling = np.float32(1)
        for i in range(starts[group], starts[group + 1]):
            ceiling = shown[i] = min(ceiling, scores[row[i]] if row[i] >= 0 else np.float32(0))
    return shown
