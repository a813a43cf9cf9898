"""A batch's finished lists: `for_you`, `discover` and the mixes."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, best_first
from mcta_tasks.model.history import SKIPS_90
from mcta_tasks.model.kernels import kernel
from mcta_tasks.model.scores import IN_WINDOW, REJECTED
from mcta_tasks.ranking.candidates import Candidates
from mcta_tasks.ranking.forest import Forest
from mcta_tasks.ranking.mixes import in_turn, mix_candidates
from mcta_tasks.ranking.reasons import reasons_of
from mcta_tasks.ranking.rules import Rules, pick
from mcta_tasks.ranking.scoring import Batch
from mcta_tasks.ranking.tastes import choose_tastes, leading_tracks

LIST_KINDS = ("for_you", "discover", "mix")
FOR_YOU, DISCOVER, MIX = range(len(LIST_KINDS))


class Lists(NamedTuple):
    """A row for each list. The taste behind a mix is `point`, led by the tracks `first` and `second`."""

    kind: Array
    user: Array
    length: Array
    eligible: Array
    point: Array
    first: Array
    second: Array


class Shown(NamedTuple):
    """A row for each track of each list."""

    starts: Array
    track: Array
    reason: Array
    also: Array
    score: Array


def lists_of(batch: Batch, rankers: Mapping[str, Forest]) -> Iterator[tuple[Lists, Shown]]:
    pairs, points, catalogue = batch.pairs, batch.points, batch.knowledge.catalogue
    rules, leading = _rules(batch), leading_tracks(pairs, points, catalogue.artist)

    def finish(
        kind: int, user: Array, point: Array, candidates: Candidates, order: Array, scores: Array
    ) -> tuple[Lists, Shown]:
        picks = pick(pairs, user, candidates.starts, order, candidates.track, catalogue, rules[kind])
        reason, also = reasons_of(picks, candidates, pairs, batch.history, leading, points.starts[0])
        names = leading[point - points.starts[0]].T if kind == MIX else (point, point)
        lists = Lists(np.full(len(user), kind), user, np.diff(picks.starts), picks.eligible, point, *names)
        return lists, Shown(
            picks.starts, picks.track, reason, also, _falling(picks.starts, picks.row, scores)
        )

    everyone = np.arange(len(pairs.starts) - 1, dtype=np.int32)
    ranked = batch.ranked(rankers)
    for kind in (FOR_YOU, DISCOVER):
        yield finish(kind, everyone, np.full(len(everyone), -1), batch.candidates, *ranked)

    if most := batch.settings.lists.mixes:
        tastes = choose_tastes(
            points, batch.matches, leading, catalogue.artist, most, batch.settings.cluster.decay
        )
        candidates, worth = mix_candidates(tastes, pairs, points, batch.matches, batch.knowledge, rules[MIX])
        order = in_turn(candidates.starts, best_first(candidates.starts, worth), candidates.pair)
        yield finish(MIX, tastes.user, tastes.point, candidates, order, worth / (1 + worth))


def _rules(batch: Batch) -> dict[int, Rules]:
    lists, own = batch.settings.lists, slice(batch.pairs.starts[0], batch.pairs.starts[-1])
    marks, score = batch.pairs.marks[own], batch.pairs.score[own]
    mostly_skipped = (score == 0) & (batch.history[:, SKIPS_90] > 0) & (batch.settings.score.skip > 0)
    unwanted = mostly_skipped | (marks & REJECTED > 0) & lists.drop_rejected
    known = unwanted | (marks & IN_WINDOW > 0) | lists.discover_unplayed_ever
    return {
        FOR_YOU: Rules(unwanted, lists.length, lists.for_you_artist_cap, fill=True),
        DISCOVER: Rules(known, lists.length, lists.artist_cap, fill=True),
        MIX: Rules(unwanted, lists.mix_length, lists.artist_cap, fill=False),
    }


@kernel
def _falling(starts: Array, row: Array, scores: Array) -> Array:
    """A track that a rule moved down shows no more than the one above it, and a filler shows 0."""
    shown = np.empty(len(row), np.float32)
    for group in range(len(starts) - 1):
        ceiling = np.float32(1)
        for i in range(starts[group], starts[group + 1]):
            ceiling = shown[i] = min(ceiling, scores[row[i]] if row[i] >= 0 else np.float32(0))
    return shown
