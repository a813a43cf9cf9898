"""The rules that turn ranked candidates into a list."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.kernels import tight_kernel
from mcta_tasks.model.scores import Pairs
from mcta_tasks.ranking.knowledge import Catalogue

CAP_SPAN = 10
# How many held-back tracks a list looks past for another artist.
PATIENCE = 5_000


class Rules(NamedTuple):
    barred: Array
    """Which of the batch's pairs the list may not have."""
    length: int
    cap: int
    """An artist has at most this many tracks in the first ten, twice that in twenty, and so on."""
    fill: bool
    """Whether trending tracks fill the list up."""


class Picks(NamedTuple):
    starts: Array
    track: Array
    row: Array
    """The candidate that was picked, or -1 for a trending track that fills the list up."""
    eligible: Array
    """How many tracks the rules leave for each list."""


def pick(
    pairs: Pairs, owner: Array, starts: Array, order: Array, track: Array, catalogue: Catalogue, rules: Rules
) -> Picks:
    """A list for each group of `order`, which belongs to the listener `owner[group]`."""
    lists, tracks = len(owner), len(catalogue.artist)
    picked, row = np.empty((2, lists * rules.length), np.int32)
    picks = Picks(np.zeros(lists + 1, np.int64), picked, row, np.empty(lists, np.int32))
    closed_for, used = np.full(tracks, -1, np.int32), np.zeros(len(catalogue.by_artist.starts), np.int32)
    held = np.empty((rules.length + PATIENCE, 2), np.int32)
    _pick(pairs, owner, starts, order, track, catalogue, rules, closed_for, used, held, picks)
    return picks._replace(track=picks.track[: picks.starts[-1]], row=picks.row[: picks.starts[-1]])


@tight_kernel
def _pick(
    pairs: Pairs,
    owner: Array,
    starts: Array,
    order: Array,
    track: Array,
    catalogue: Catalogue,
    rules: Rules,
    closed_for: Array,
    used: Array,
    held: Array,
    picks: Picks,
) -> None:
    """A track that the cap holds back takes the first place that it may. Unknown artists are not capped."""
    artist, trending, end = catalogue.artist, catalogue.trending, 0
    for group in range(len(owner)):
        eligible = len(trending)
        for own in range(pairs.starts[owner[group]], pairs.starts[owner[group] + 1]):
            if rules.barred[own - pairs.starts[0]]:
                closed_for[pairs.track[own]] = group
                eligible -= catalogue.trends[pairs.track[own]]
        begin, cursor, waiting, checked, room = end, starts[group], 0, 0, 0
        last = starts[group + 1] + len(trending) * rules.fill
        for place in range(rules.length):
            if place % CAP_SPAN == 0:
                room, checked = room + (rules.cap or CAP_SPAN), 0
            m = row = -1
            while m < 0 and checked < waiting:
                if held[checked, 0] >= 0 and used[artist[held[checked, 0]]] < room:
                    m, row, held[checked, 0] = held[checked, 0], held[checked, 1], -1
                checked += 1
            while m < 0 and cursor < last and waiting < len(held):
                row = order[cursor] if cursor < starts[group + 1] else -1
                j = track[row] if row >= 0 else trending[cursor - starts[group + 1]]
                if closed_for[j] != group and used[artist[j]] < room:
                    m = j
                elif closed_for[j] != group:
                    held[waiting, 0], held[waiting, 1] = j, row
                    checked = waiting = waiting + 1
                closed_for[j], cursor = group, cursor + 1
            # With no other artist left, a full list matters more than the cap, except in the top ten.
            for i in range(waiting if m < 0 and place >= CAP_SPAN else 0):
                if held[i, 0] >= 0:
                    m, row, held[i, 0] = held[i, 0], held[i, 1], -1
                    break
            if m < 0:
                break
            picks.track[end], picks.row[end] = m, row
            used[artist[m]] += artist[m] >= 0
            end += 1
        for m in picks.track[begin:end]:
            used[artist[m]] = 0
        picks.starts[group + 1] = end
        picks.eligible[group] = end - begin if waiting and end - begin < CAP_SPAN else eligible
