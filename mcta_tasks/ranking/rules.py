"""The rules that turn ranked candidates into a list."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, kernel
from mcta_tasks.model.scores import Pairs
from mcta_tasks.ranking.knowledge import Catalogue

CAP_SPAN = 10
# How far past its length a list looks for other artists.
PATIENCE = 2_000


class Picks(NamedTuple):
    starts: Array
    track: Array
    row: Array
    """The candidate that was picked, or -1 for a trending track that fills the list up."""
    eligible: Array


@kernel
def pick(
    pairs: Pairs,
    barred: Array,
    owner: Array,
    starts: Array,
    order: Array,
    track: Array,
    catalogue: Catalogue,
    length: int,
    cap: int,
    fill: bool,
) -> Picks:
    """A list for each group of `order`, which belongs to the listener `owner[group]`.

    `barred` marks the batch's pairs that the list may not have. An artist has at most `cap` tracks in the
    first ten, twice that in twenty, and so on; a track held back takes the first place that it may.
    """
    lists, offset, artist = len(owner), pairs.starts[0], catalogue.artist
    picked = Picks(
        np.zeros(lists + 1, np.int64),
        np.empty(lists * length, np.int32),
        np.empty(lists * length, np.int64),
        np.zeros(lists, np.int32),
    )
    closed_for, trends = np.full(len(artist), -1, np.int32), np.zeros(len(artist), np.bool_)
    for m in catalogue.trending:
        trends[m] = True
    used = np.zeros(len(catalogue.by_artist.starts), np.int32)  # the last place is for unknown artists
    held, held_row, end = np.empty(length + PATIENCE, np.int32), np.empty(length + PATIENCE, np.int64), 0
    for group in range(lists):
        eligible = len(catalogue.trending)
        for row in range(pairs.starts[owner[group]], pairs.starts[owner[group] + 1]):
            if barred[row - offset]:
                closed_for[pairs.track[row]] = group
                eligible -= trends[pairs.track[row]]
        begin, cursor, waiting, checked = end, starts[group], 0, 0
        last = starts[group + 1] + (len(catalogue.trending) if fill else 0)
        while end - begin < length:
            room, m, row = cap * (1 + (end - begin) // CAP_SPAN) if cap else length, -1, -1
            if (end - begin) % CAP_SPAN == 0:
                checked = 0
            while m < 0 and checked < waiting:
                if held[checked] >= 0 and used[artist[held[checked]]] < room:
                    m, row, held[checked] = held[checked], held_row[checked], -1
                checked += 1
            while m < 0 and cursor < last and waiting < len(held):
                row = order[cursor] if cursor < starts[group + 1] else -1
                j = track[row] if row >= 0 else catalogue.trending[cursor - starts[group + 1]]
                cursor += 1
                if closed_for[j] != group:
                    closed_for[j] = group
                    if used[artist[j]] < room:
                        m = j
                    else:
                        held[waiting], held_row[waiting] = j, row
                        waiting, checked = waiting + 1, waiting + 1
            # With no other artist left, a full list matters more than the cap, except in the top ten.
            for i in range(waiting if m < 0 and end - begin >= CAP_SPAN else 0):
                if held[i] >= 0:
                    m, row, held[i] = held[i], held_row[i], -1
                    break
            if m < 0:
                break
            picked.track[end], picked.row[end] = m, row
            used[artist[m]] += artist[m] >= 0
            end += 1
        for m in picked.track[begin:end]:
            used[artist[m]] = 0
        picked.starts[group + 1] = end
        picked.eligible[group] = end - begin if waiting and end - begin < CAP_SPAN else eligible
    return Picks(picked.starts, picked.track[:end], picked.row[:end], picked.eligible)
