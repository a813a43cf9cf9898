"""The loops that sources and features are made of. Each works on groups of rows, usually a listener's."""

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged
from mcta_tasks.model.kernels import keep_best, kernel, rows_in
from mcta_tasks.model.scores import Pairs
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
def totals(keys: Ragged, among: Array, values: Array, size: int) -> tuple[Ragged, Array]:
    """Each group's distinct keys, and the sum of the rows of `values` for each."""
    starts, distinct = np.zeros_like(keys.starts), np.empty_like(keys.values)
    sums, row_of, end = np.zeros_like(values), np.full(size, -1, np.int64), 0
    for group in range(len(starts) - 1):
        for row in range(keys.starts[group], keys.starts[group + 1]):
            if among[row]:
                key = keys.values[row]
                if row_of[key] < starts[group]:
                    row_of[key], distinct[end] = end, key
                    end += 1
                total = row_of[key]
                for column in range(values.shape[1]):
                    sums[total, column] += values[row, column]
        starts[group + 1] = end
    return Ragged(starts, distinct[:end]), sums[:end]


def first_unheard(pairs: Pairs, user: Array, queues: Ragged, queue: Array, most: int, size: int) -> Ragged:
    """For each listener and queue, the rows of the first `most` tracks that the listener never touched."""
    return _first_unheard(pairs, user.astype(np.int32), queues, queue.astype(np.int32), most, size)


@kernel
def _first_unheard(pairs: Pairs, user: Array, queues: Ragged, queue: Array, most: int, size: int) -> Ragged:
    starts, rows, end = np.zeros(len(user) + 1, np.int64), np.empty(len(user) * most, np.int64), 0
    heard_by = np.full(size, -1, np.int32)
    for i in range(len(user)):
        if i == 0 or user[i] != user[i - 1]:
            for pair in range(pairs.starts[user[i]], pairs.starts[user[i] + 1]):
                heard_by[pairs.track[pair]] = user[i]
        for row in range(queues.starts[queue[i]], queues.starts[queue[i] + 1]):
            if end - starts[i] == most:
                break
            if heard_by[queues.values[row]] != user[i]:
                rows[end] = row
                end += 1
        starts[i + 1] = end
    return Ragged(starts, rows[:end])


@kernel
def spread(
    own: Ragged, seeds: Ragged, weight: Array, links: Neighbours, allowed: Array, most: Array
) -> tuple[Ragged, Array]:
    """Each seed, a row of `own`, passes its weight on along its links.

    It returns each group's `most[group]` allowed keys that got most and are not its own, and for each the
    seed that gave most.
    """
    starts, found, via = (
        np.zeros_like(own.starts),
        np.empty(most.sum(), np.int32),
        np.empty(most.sum(), np.int32),
    )
    total, largest = np.zeros(len(allowed), np.float32), np.full(len(allowed), -1, np.float32)
    giver, is_open = np.empty(len(allowed), np.int32), allowed.copy()
    reached, pool = np.empty(len(allowed) + 1, np.int32), np.empty(len(allowed) + 1, np.int32)
    for group in range(len(most)):
        count, open_count, mine = 0, 0, own.values[own.starts[group] : own.starts[group + 1]]
        for seed in seeds.values[seeds.starts[group] : seeds.starts[group + 1]]:
            carried = weight[seed]
            for link in rows_in(links.starts, own.values[seed]):
                key, given = np.uint32(links.track[link]), links.weight[link] * carried
                before, earlier_giver = largest[key], giver[key]
                reached[np.uint32(count)] = key
                count += before < 0  # no branches: every third would be mispredicted
                giver[key] = seed if given >= before else earlier_giver
                total[key], largest[key] = total[key] + given, max(before, given)
        for key in mine:
            is_open[key] = False
        for key in reached[:count]:
            pool[open_count] = key
            open_count += is_open[key]
        kept = keep_best(pool, open_count, total, most[group])
        for i in range(kept):
            found[starts[group] + i], via[starts[group] + i] = pool[i], giver[pool[i]]
        starts[group + 1] = starts[group] + kept
        for key in reached[:count]:
            total[key], largest[key] = 0, -1
        for key in mine:
            is_open[key] = allowed[key]
    return Ragged(starts, found[: starts[-1]]), via[: starts[-1]]
