"""The loops that sources and features are made of. Each works on groups of rows, usually a listener's."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged
from mcta_tasks.model.kernels import keep_best, kernel, rows_in, tight_kernel
from mcta_tasks.model.together import Neighbours, coming, prefetch_links


@kernel
def best(keys: Ragged, among: Array, worth: Array, most: Array, size: int) -> Ragged:
    """The `most[group]` worthiest rows of each group, in no order. Ties go to the lower key.

    A group's keys are distinct, and below `size`.
    """
    starts, rows = np.zeros_like(keys.starts), np.empty(len(keys.values), np.int64)
    pool, row_of, worth_of = (
        np.empty(size + 1, np.int32),
        np.empty(size, np.int64),
        np.empty(size, np.float32),
    )
    room = np.empty_like(pool)
    for group in range(len(most)):
        count = 0
        for row in rows_in(keys.starts, group):
            key = np.uint32(keys.values[row])
            pool[np.uint64(count)], row_of[key], worth_of[key] = key, row, worth[row]
            count += among[row]
        kept = keep_best(pool, count, worth_of, most[group], room)
        for i in range(kept):
            rows[starts[group] + i] = row_of[pool[i]]
        starts[group + 1] = starts[group] + kept
    return Ragged(starts, rows[: starts[-1]])


@kernel
def find(keys: Ragged, group: Array, wanted: Array, size: int) -> Array:
    """For each wanted key, the row of its group that has it, or -1. `group` never falls."""
    found, at_hand, first = np.empty(len(wanted), np.int32), -1, 0
    row_of = np.full(size + 1, -1, np.int32)  # the last is for a key of -1
    for i in range(len(wanted)):
        if group[i] != at_hand:
            at_hand = group[i]
            first = keys.starts[at_hand]
            for row in rows_in(keys.starts, at_hand):
                row_of[keys.values[row]] = row
        known = row_of[wanted[i]]
        found[i] = known if known >= first else -1
    return found


@kernel
def totals(group: Array, values: Array, groups: int) -> Array:
    """The sum of each group's rows, which may lie anywhere. Those of group -1 count for none."""
    sums = np.zeros((groups, values.shape[1]), np.float32)
    for row in range(len(group)):
        if group[row] >= 0:
            for column in range(values.shape[1]):
                sums[group[row], column] += values[row, column]
    return sums


@kernel
def worthiest(group: Array, worth: Array, groups: int) -> Array:
    """For each such group, the first of its rows with the highest worth above 0, or -1."""
    found, bar = np.full(groups, -1, np.int32), np.zeros(groups, np.float32)
    for row in range(len(group)):
        if group[row] >= 0 and worth[row] > bar[group[row]]:
            found[group[row]], bar[group[row]] = row, worth[row]
    return found


def first_unheard(own: Ragged, user: Array, queues: Ragged, queue: Array, most: int, size: int) -> Ragged:
    """For each listener and queue, the rows of the first `most` keys that are not the listener's own."""
    return _first_unheard(own, user.astype(np.int32), queues, queue.astype(np.int32), most, size)


@kernel
def _first_unheard(own: Ragged, user: Array, queues: Ragged, queue: Array, most: int, size: int) -> Ragged:
    starts, rows, end = np.zeros(len(user) + 1, np.int64), np.empty(len(user) * most, np.int64), 0
    heard_by = np.full(size, -1, np.int32)
    for i in range(len(user)):
        if i == 0 or user[i] != user[i - 1]:
            for row in rows_in(own.starts, user[i]):
                heard_by[own.values[row]] = user[i]
        for row in range(queues.starts[queue[i]], queues.starts[queue[i] + 1]):
            if end - starts[i] == most:
                break
            if heard_by[queues.values[row]] != user[i]:
                rows[end] = row
                end += 1
        starts[i + 1] = end
    return Ragged(starts, rows[:end])


class Spread(NamedTuple):
    starts: Array
    key: Array
    total: Array
    via: Array
    """The seed that gave most, or -1."""


def spread(
    seeds: Ragged,
    keys: Array,
    weight: Array,
    links: Neighbours,
    allowed: Array,
    most: Array,
    but: Ragged | None = None,
    also: Ragged | None = None,
) -> Spread:
    """Each seed, a row of `keys` and `weight`, passes its weight on along its key's links.

    For each group it finds the `most[group]` allowed keys that got most, then those of `also`; none of `but`.
    """
    none = Ragged(np.zeros_like(seeds.starts), keys[:0])
    rows = Ragged(seeds.starts, seeds.values.astype(np.int32))
    return _spread(rows, keys, weight.astype(np.float32), links, allowed, most, but or none, also or none)


@kernel
def _spread(
    seeds: Ragged,
    keys: Array,
    weight: Array,
    links: Neighbours,
    allowed: Array,
    most: Array,
    but: Ragged,
    also: Ragged,
) -> Spread:
    room, size = most.sum() + len(also.values), len(allowed)
    starts, found = np.zeros_like(seeds.starts), np.empty(room, np.int32)
    got, via = np.empty(room, np.float32), np.empty(room, np.int32)
    total, giver, is_open = np.zeros(size, np.float32), np.full(size, -1, np.int64), allowed.copy()
    reached, pool = np.empty(size + 1, np.uint32), np.empty(size + 1, np.int32)
    scratch = np.empty_like(pool)
    for group in range(len(most)):
        count, kept = _pass_on(seeds, group, keys, weight, links, total, giver, reached), 0
        for row in rows_in(but.starts, group):
            is_open[np.uint32(but.values[row])] = False
        for i in range(count):
            pool[np.uint64(kept)] = reached[i]
            kept += is_open[reached[i]]
        kept = keep_best(pool, kept, total, most[group], scratch)
        for i in range(kept):
            is_open[pool[i]] = False
        for row in rows_in(also.starts, group):
            pool[kept] = key = also.values[row]
            kept += is_open[key]
            is_open[key] = False
        for i in range(kept):
            key, row = pool[i], starts[group] + i
            found[row], got[row], via[row], is_open[key] = key, total[key], np.int32(giver[key]), True
        starts[group + 1] = starts[group] + kept
        for i in range(count):
            total[reached[i]], giver[reached[i]] = 0, -1
        for row in rows_in(but.starts, group):
            is_open[np.uint32(but.values[row])] = allowed[np.uint32(but.values[row])]
    return Spread(starts, found[: starts[-1]], got[: starts[-1]], via[: starts[-1]])


@tight_kernel
def _pass_on(
    seeds: Ragged,
    group: int,
    keys: Array,
    weight: Array,
    links: Neighbours,
    total: Array,
    giver: Array,
    reached: Array,
) -> int:
    """It counts the keys `reached`. A `giver` is the bits of the largest gift, and below them its seed."""
    count = np.uint64(0)
    for i in range(seeds.starts[group], seeds.starts[group + 1]):
        seed = np.uint32(seeds.values[i])
        prefetch_links(links, keys[coming(seeds.values, i)])
        for link in rows_in(links.starts, keys[seed]):
            key, given = np.uint32(links.track[link]), links.weight[link] * weight[seed]
            reached[count] = key
            count += np.uint64(giver[key] < 0)  # no branches: every third would be mispredicted
            giver[key] = max(giver[key], np.int64(np.float32(given).view(np.int32)) << 32 | np.int64(seed))
            total[key] += given
    return int(count)
