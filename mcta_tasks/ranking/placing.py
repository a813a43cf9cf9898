"""From ranked candidates to the tracks of each list, under the rules."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, grouped, owners_of, starts_of
from mcta_tasks.model.kernels import kernel
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates
from mcta_tasks.ranking.rules import barred, limits
from mcta_tasks.ranking.search import find
from mcta_tasks.ranking.sources import number_of

SPAN = 10
# How far down the chart a list looks for tracks to fill it, beyond as many as the listener has heard.
PATIENCE = 5_000


class Ranked(NamedTuple):
    user: Array
    """The listener of each group."""
    candidates: Candidates
    score: Array
    order: Array
    """The candidates' rows, each group's best first."""


class Placed(NamedTuple):
    group: Array
    shown: Candidates
    score: Array
    eligible: Array
    """How many tracks the rules left for each list."""


def place(batch: Batch, ranked: Ranked, name: str, length: int, fill: bool) -> list[Placed]:
    """If it may `fill` them, the lists that come out short are made again, with ever more of the chart."""
    parts, group, depth = [], np.arange(len(ranked.user)), 0
    deepest = np.minimum(
        PATIENCE + np.diff(batch.pairs.starts)[ranked.user], len(batch.catalogue.trending) * fill
    )
    while len(group):
        pool = _with_chart(batch, ranked, group, np.minimum(depth, deepest[group])) if depth else ranked
        last_try, open_ = depth >= deepest[group], ~barred(batch, pool.candidates, name)
        found = limits(batch, pool.candidates, name)
        keys = np.array([limit.key for limit in found], np.int32).reshape(len(found), len(open_))
        most = np.array([limit.most for limit in found], np.int64)
        picks, eligible = pick(
            Ragged(pool.candidates.starts, pool.order), open_, keys, most, length, last_try
        )
        done = np.flatnonzero(last_try | (np.diff(picks.starts) == length))
        starts, rows = picks.select(done) if len(done) < len(group) else picks
        parts.append(
            Placed(group[done], pool.candidates.take(starts, rows), pool.score[rows], eligible[done])
        )
        group, depth = np.delete(group, done), 8 * depth or 2 * length
    return parts


def _with_chart(batch: Batch, ranked: Ranked, group: Array, depth: Array) -> Ranked:
    """These groups' candidates in order, each followed by the top of the chart, with a score of 0."""
    starts, rows = Ragged(ranked.candidates.starts, ranked.order).select(group)
    own, size = ranked.candidates.take(starts, rows), batch.catalogue.size
    owner = owners_of(starts_of(depth))
    track = batch.catalogue.trending[np.arange(len(owner)) - starts_of(depth)[owner]]
    missing = find(Ragged(starts, own.track), owner, track, size) < 0
    owner, track = owner[missing], track[missing]
    user = ranked.user[group][owner].astype(np.int32)
    source = np.full_like(track, number_of("trending"))
    more = user, track, find(batch.tracks, user, track, size), source, np.zeros_like(track)
    starts, order = grouped(np.concatenate([owners_of(starts), owner]), len(group))
    both = Candidates(starts, *(np.concatenate(parts)[order] for parts in zip(own[1:], more, strict=True)))
    score = np.concatenate([ranked.score[rows], np.zeros(len(track), np.float32)])[order]
    return Ranked(ranked.user[group], both, score, np.arange(len(score)))


@kernel
def pick(
    order: Ragged, open_: Array, keys: Array, most: Array, length: int, last_try: Array
) -> tuple[Ragged, Array]:
    """Each place goes to the best open candidate that keeps every limit."""
    starts, rows = np.zeros_like(order.starts), np.empty(len(last_try) * length, np.int64)
    eligible, waiting = np.zeros(len(last_try), np.int32), np.empty(len(order.values), np.int64)
    used = np.zeros((len(keys), keys.max() + 2 if keys.size else 0), np.int32)
    for group in range(len(last_try)):
        first, end = 0, 0
        for row in order.values[order.starts[group] : order.starts[group + 1]]:
            waiting[end] = row
            end += open_[row]
        eligible[group] = end
        while first < min(length, end):
            at = first
            while at < end:
                fits = True
                for n in range(len(keys)):
                    fits &= keys[n, waiting[at]] < 0 or used[n, keys[n, waiting[at]]] < most[n] * (
                        1 + first // SPAN
                    )
                if fits:
                    break
                at += 1
            if at == end:
                if first < SPAN or not last_try[group]:
                    eligible[group] = first if first < SPAN else end
                    break
                at = first  # below the top ten, a full list matters more than the limits
            row = waiting[at]
            for i in range(at, first, -1):
                waiting[i] = waiting[i - 1]
            rows[starts[group] + first] = row
            for n in range(len(keys)):
                used[n, keys[n, row]] += 1
            first += 1
        starts[group + 1] = starts[group] + first
        for row in rows[starts[group] : starts[group + 1]]:
            for n in range(len(keys)):
                used[n, keys[n, row]] = 0
    return Ragged(starts, rows[: starts[-1]]), eligible
