"""From ranked candidates to the tracks of each list, under the rules."""

from typing import NamedTuple

import numpy as np

from mcta_tasks import spacing
from mcta_tasks.model.arrays import Array, Ragged, end_to_end, grouped, owners_of, some_groups, starts_of
from mcta_tasks.model.kernels import kernel, rows_in, tight_kernel
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates
from mcta_tasks.ranking.rules import barred, limits, weights
from mcta_tasks.ranking.search import best, find
from mcta_tasks.ranking.sources import number_of

# How far down the chart a list looks for tracks to fill it, beyond as many as the listener has heard.
PATIENCE = 5_000
# A candidate's turn.
FIRST, NEXT, AT_REST, NEVER = range(4)


class Ranked(NamedTuple):
    user: Array
    """The listener of each group."""
    candidates: Candidates
    score: Array
    order: Array
    """The candidates' rows, each group's best first."""


class Placed(NamedTuple):
    shown: Candidates
    score: Array
    eligible: Array
    """How many tracks the rules left for each list."""


def place(
    batch: Batch,
    ranked: Ranked,
    name: str,
    length: int,
    fill: bool = False,
    but: Ragged | None = None,
    top: int = spacing.SPAN,
) -> Placed:
    """If it may `fill` them, lists that lack tracks, or ten that do not rest, take ever more of the chart.

    `but` has artists to leave out for each listener. `top` is how many of the tracks will be in the top ten.
    """
    parts, group, depth = list[list[Array]](), np.arange(len(ranked.user)), 0
    deepest = np.minimum(
        PATIENCE + np.diff(batch.pairs.starts)[ranked.user], len(batch.catalogue.popular) * fill
    )
    groups, left = [], np.zeros(len(group), np.int32)
    while len(group) or not parts:
        pool = _with_chart(batch, ranked, group, np.minimum(depth, deepest[group])) if depth else ranked
        last_try, turn = depth >= deepest[group], _turns(batch, pool, name, but, top)
        keys, most = limits(batch, pool.candidates, name)
        picks, eligible = pick(Ragged(pool.candidates.starts, pool.order), turn, keys, most, length)
        ends = np.minimum(picks.starts[:-1] + spacing.SPAN, picks.starts[1:])
        at_rest = starts_of(turn[picks.values] == AT_REST)
        is_whole = (np.diff(picks.starts) == length) & (at_rest[ends] == at_rest[picks.starts[:-1]])
        done = np.flatnonzero(last_try | is_whole)
        starts, rows = picks.select(done) if len(done) < len(group) else picks
        parts.append([*pool.candidates.take(starts, rows), pool.score[rows]])
        groups.append(group[done])
        left[group[done]] = eligible[done]
        group, depth = np.delete(group, done), 8 * depth or 2 * length
    *shown, score = (
        parts[0] if len(parts) == 1 else some_groups(end_to_end(parts), np.argsort(np.concatenate(groups)))
    )
    return Placed(Candidates(*shown), score, left)


def _turns(batch: Batch, ranked: Ranked, name: str, but: Ragged | None, top: int) -> Array:
    """Weights choose the top. Its tracks then go by their plain scores, as all others do."""
    found, catalogue = ranked.candidates, batch.catalogue
    weight = weights(batch, found, name)
    turn = np.int8(AT_REST) - (weight > 0)
    is_out = barred(batch, found, name)
    if but:
        is_out |= find(but, found.user, catalogue.artist.take(found.track), catalogue.artists) >= 0
    turn = np.maximum(turn, is_out * np.int8(NEVER))
    if weight.max(initial=0) > 1:
        tracks, most = Ragged(found.starts, found.track), np.full(len(ranked.user), top)
        worth = ranked.score * weight
        turn[best(tracks, (turn == NEXT) & (worth > 0), worth, most, catalogue.size).values] = FIRST
    return turn


def _with_chart(batch: Batch, ranked: Ranked, group: Array, depth: Array) -> Ranked:
    """These groups' candidates, each followed by the top of the chart."""
    own, size = Ragged(ranked.candidates.starts, ranked.candidates.track).select(group), batch.catalogue.size
    owner = owners_of(starts_of(depth))
    track = batch.catalogue.popular[np.arange(len(owner)) - starts_of(depth)[owner]]
    missing = find(own, owner, track, size) < 0
    owner, track = owner[missing], track[missing]
    user = ranked.user[group][owner].astype(np.int32)
    source = np.full_like(track, number_of("trending"))
    more = [user, track, find(batch.tracks, user, track, size), source, np.full_like(track, -1)]
    return followed_by(ranked, group, owner, more)


def followed_by(ranked: Ranked, group: Array, owner: Array, more: list[Array]) -> Ranked:
    """These groups' candidates in order, and then `more` with a score of 0. `owner` counts within `group`."""
    starts, rows = Ragged(ranked.candidates.starts, ranked.order).select(group)
    own = ranked.candidates.take(starts, rows)
    starts, order = grouped(np.concatenate([owners_of(starts), owner]), len(group))
    both = Candidates(starts, *(np.concatenate(parts)[order] for parts in zip(own[1:], more, strict=True)))
    score = np.concatenate([ranked.score[rows], np.zeros(len(owner), np.float32)])[order]
    return Ranked(ranked.user[group], both, score, np.arange(len(score)))


arrange = tight_kernel(spacing.arrange)


@kernel
def pick(order: Ragged, turn: Array, keys: Array, most: Array, length: int) -> tuple[Ragged, Array]:
    """Each group's list, and how many tracks the rules left for it."""
    groups = len(order.starts) - 1
    starts, rows, eligible = (
        np.zeros_like(order.starts),
        np.empty(groups * length, np.int64),
        np.zeros(groups, np.int32),
    )
    waiting, used = (
        np.empty(len(order.values) + 1, np.uint32),
        np.zeros(keys.max() + 1 if len(keys) else 0, np.int32),
    )
    for group in range(groups):
        count = 0
        for now in range(NEVER):
            for i in rows_in(order.starts, group):
                waiting[np.uint64(count)] = row = np.uint64(order.values[i])
                count += turn[row] == now
        filled = arrange(waiting, count, keys, most, used, 0, length)
        for place in range(filled):
            rows[starts[group] + place] = waiting[place]
        starts[group + 1], eligible[group] = starts[group] + filled, count if filled == length else filled
    return Ragged(starts, rows[: starts[-1]]), eligible
