"""The loops that sources and features are made of. Each works on groups of rows, usually a listener's."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged
from mcta_tasks.model.kernels import keep_best, kernel, rows_in
from mcta_tasks.model.together import Neighbours


@kernel
def best(keys: Ragged, among: Array, worth: Array, most: Array, size: int) -> Ragged:
    """The `most[group]` worthiest rows of each group, in no order. Ties go to the lower key.

    A group's keys are distinct, and below `size`.
    """
    starts, rows = np.zeros_like(keys.starts), np.empty(len(keys.values), np.int64)
    pool, row_of, worth_of = np.empty(size, np.int32), np.empty(size, np.int64), np.empty(size, np.float32)
    for group in range(len(most)):
        count = 0
        for row in range(keys.starts[group], keys.starts[group + 1]):
            if among[row]:
                key = keys.values[row]
                pool[count], row_of[key], worth_of[key] = key, row, worth[row]
                count += 1
        kept = keep_best(pool, count, worth_of, most[group])
        for i in range(kept):
            rows[starts[group] + i] = row_of[pool[i]]
        starts[group + 1] = starts[group] + kept
    return Ragged(starts, rows[: starts[-1]])


@kernel
def find(keys: Ragged, group: Array, wanted: Array, size: int) -> Array:
    """For each wanted key, the row of its group that has it, or -1. `group` never falls."""
    found, row_of, at_hand = np.full(len(wanted), -1, np.int32), np.full(size, -1, np.int32), -1
    for i in range(len(wanted)):
        if group[i] != at_hand:
            at_hand = group[i]
            for row in range(keys.starts[at_hand], keys.starts[at_hand + 1]):
                row_of[keys.values[row]] = row
        if wanted[i] >= 0:
            row = row_of[wanted[i]]
            found[i] = row if row >= keys.starts[at_hand] else -1
    return found


@kernel
def distinct_keys(keys: Ragged, size: int) -> tuple[Ragged, Array]:
    """Each group's distinct keys but -1, and for each row which of those it has, or -1."""
    starts, distinct, found = (
        np.zeros_like(keys.starts),
        np.empty_like(keys.values),
        np.full_like(keys.values, -1),
    )
    row_of, end = np.full(size, -1, np.int32), 0
    for group in range(len(starts) - 1):
        for row in rows_in(keys.starts, group):
            key = keys.values[row]
            if key >= 0:
                if row_of[key] < starts[group]:
                    row_of[key], distinct[end] = end, key
                    end += 1
                found[row] = row_of[key]
        starts[group + 1] = end
    return Ragged(starts, distinct[:end]), found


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
    total, largest, giver = (
        np.zeros(size, np.float32),
        np.full(size, -1, np.float32),
        np.empty(size, np.int32),
    )
    reached, pool, is_open = np.empty(size + 1, np.int32), np.empty(size + 1, np.int32), allowed.copy()
    for group in range(len(most)):
        count, kept = 0, 0
        for seed in seeds.values[seeds.starts[group] : seeds.starts[group + 1]]:
            carried = weight[seed]
            for link in rows_in(links.starts, keys[seed]):
                key, given = np.uint32(links.track[link]), links.weight[link] * carried
                before, earlier_giver = largest[key], giver[key]
                reached[np.uint32(count)] = key
                count += before < 0  # no branches: every third would be mispredicted
                giver[key] = seed if given >= before else earlier_giver
                total[key], largest[key] = total[key] + given, max(before, given)
        for row in rows_in(but.starts, group):
            is_open[but.values[row]] = False
        for key in reached[:count]:
            pool[kept] = key
            kept += is_open[key]
        kept = keep_best(pool, kept, total, most[group])
        for key in pool[:kept]:
            is_open[key] = False
        for key in also.values[also.starts[group] : also.starts[group + 1]]:
            pool[kept] = key
            kept += is_open[key]
            is_open[key] = False
        for i in range(kept):
            key, row = pool[i], starts[group] + i
            found[row], got[row], via[row] = key, total[key], giver[key] if largest[key] >= 0 else -1
            is_open[key] = True
        starts[group + 1] = starts[group] + kept
        for key in reached[:count]:
            total[key], largest[key] = 0, -1
        for row in rows_in(but.starts, group):
            is_open[but.values[row]] = allowed[but.values[row]]
    return Spread(starts, found[: starts[-1]], got[: starts[-1]], via[: starts[-1]])
