"""The tracks worth ranking for each listener, and which source put each forward."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.cascade import Reached
from mcta_tasks.model.history import DAYS_30, PLAYS_14
from mcta_tasks.model.kernels import keep_best, tight_kernel
from mcta_tasks.model.scores import Pairs
from mcta_tasks.model.together import Neighbours
from mcta_tasks.ranking.desk import Desk, clean_desk, lay_out, spread, wipe
from mcta_tasks.ranking.knowledge import Catalogue
from mcta_tasks.ranking.seeds import FOUND_20, HABIT, OVERALL, PLAYED_14, TRACKS, VIEWS

SOURCES = ("history", "together", "cascade", "artists", "trending")
HISTORY, TOGETHER, CASCADE, ARTISTS, TRENDING = np.arange(len(SOURCES))
ARTIST_VIEWS = (FOUND_20, PLAYED_14, HABIT, TRACKS)
SIGNALS = (*(f"together_{view}" for view in VIEWS), *(f"artist_{VIEWS[v]}" for v in ARTIST_VIEWS), "cascade")
# The effort follows the size of the history: a little more for every few tracks, up to a limit.
SHORT_HISTORY, TRACKS_PER_EXTRA, MOST_EXTRA = 80, 8, 150
SEEDS, FROM_CASCADE, FROM_TRENDING, TOP_ARTISTS, FROM_ARTIST = 30, 10, 10, 3, 4


class Candidates(NamedTuple):
    starts: Array
    track: Array
    pair: Array
    """The row in the batch's history, or -1 for a track that is new to the listener."""
    source: Array
    via: Array
    """The row of the pair, or for the cascade of the point, that led here."""


def no_candidates(groups: int, room: int) -> Candidates:
    track, pair, source, via = np.empty((4, room), np.int32)
    return Candidates(np.zeros(groups + 1, np.int64), track, pair, source, via)


def trimmed(found: Candidates) -> Candidates:
    return Candidates(found.starts, *(values[: found.starts[-1]] for values in found[1:]))


def gather(
    pairs: Pairs,
    history: Array,
    weights: Array,
    reached: Reached,
    catalogue: Catalogue,
    neighbours: Neighbours,
    use: Array,
    length: int,
) -> tuple[Candidates, Array]:
    """The candidates from the sources in `use`, and a row of SIGNALS for each."""
    users, tracks = len(pairs.starts) - 1, len(catalogue.artist)
    room = users * (2 * length + FROM_CASCADE + FROM_TRENDING + TOP_ARTISTS * FROM_ARTIST) + len(history)
    found, signals = no_candidates(users, room), np.empty((room, len(SIGNALS)), np.float32)
    desk = clean_desk(tracks, len(catalogue.by_artist.starts) - 1)
    _gather(pairs, history, weights, reached, catalogue, neighbours, use, length, desk, found, signals)
    return trimmed(found), signals


@tight_kernel
def _gather(
    pairs: Pairs,
    history: Array,
    weights: Array,
    reached: Reached,
    catalogue: Catalogue,
    neighbours: Neighbours,
    use: Array,
    length: int,
    desk: Desk,
    found: Candidates,
    signals: Array,
) -> None:
    end, allowed = found.starts[0], catalogue.allowed
    for user in range(len(pairs.starts) - 1):
        own, begin = pairs.track[pairs.starts[user] : pairs.starts[user + 1]], end
        extra = min(max(0, len(own) - SHORT_HISTORY) // TRACKS_PER_EXTRA, MOST_EXTRA)
        liked, artists = lay_out(
            own, pairs.starts[user] - pairs.starts[0], weights, catalogue.artist, use[ARTISTS], desk
        )
        seeds = keep_best(desk.pool, liked, desk.worth, (SEEDS + 3 * extra) * use[TOGETHER])
        near = spread(seeds, weights, neighbours, desk)

        for m in desk.pool[:liked]:
            desk.worth[m] = allowed[m] * (
                1e-9 + history[desk.pair_of[m], DAYS_30] + history[desk.pair_of[m], PLAYS_14]
            )
        for m in desk.pool[: keep_best(desk.pool, liked, desk.worth, (length + extra) * use[HISTORY])]:
            if allowed[m]:
                end = _add(m, HISTORY, desk.pair_of[m], end, desk.row_of, found)

        unknown = 0
        for m in desk.near[:near]:
            desk.pool[unknown], desk.worth[m] = m, desk.together[m, OVERALL]
            unknown += (desk.pair_of[m] < 0) & allowed[m]
        for m in desk.pool[: keep_best(desk.pool, unknown, desk.worth, length + extra)]:
            end = _add(m, TOGETHER, desk.origin[m], end, desk.row_of, found)

        wanted = FROM_CASCADE
        for i in range(reached.starts[user], reached.starts[user + 1]):
            if wanted and desk.pair_of[reached.track[i]] < 0:
                end, wanted = (
                    _add(reached.track[i], CASCADE, reached.point[i], end, desk.row_of, found),
                    wanted - 1,
                )

        for artist in desk.artists[:artists]:
            desk.worth[artist] = desk.affinity[artist, OVERALL] + desk.affinity[artist, HABIT]
        for artist in desk.artists[: keep_best(desk.artists, artists, desk.worth, TOP_ARTISTS + extra // 10)]:
            tracks = catalogue.by_artist.values[
                catalogue.by_artist.starts[artist] : catalogue.by_artist.starts[artist + 1]
            ]
            end = _add_first_new(tracks, FROM_ARTIST, ARTISTS, end, desk.pair_of, desk.row_of, found)
        wanted = FROM_TRENDING * use[TRENDING] * (liked > 0)
        end = _add_first_new(catalogue.trending, wanted, TRENDING, end, desk.pair_of, desk.row_of, found)

        found.starts[user + 1] = end
        _note(
            begin,
            end,
            reached.track[reached.starts[user] : reached.starts[user + 1]],
            catalogue.artist,
            desk,
            found,
            signals,
        )
        wipe(own, near, artists, desk)


@tight_kernel
def _add(m: int, source: int, via: int, end: int, row_of: Array, found: Candidates) -> int:
    if row_of[m] >= 0:
        return end
    row_of[m], found.track[end], found.source[end], found.via[end] = end, m, source, via
    return end + 1


@tight_kernel
def _add_first_new(
    tracks: Array, wanted: int, source: int, end: int, pair_of: Array, row_of: Array, found: Candidates
) -> int:
    for m in tracks:
        if not wanted:
            break
        if pair_of[m] < 0:
            end, wanted = _add(m, source, m, end, row_of, found), wanted - 1
    return end


@tight_kernel
def _note(
    begin: int, end: int, reached: Array, artist_of: Array, desk: Desk, found: Candidates, signals: Array
) -> None:
    for row in range(begin, end):
        m = found.track[row]
        found.pair[row], signals[row, len(SIGNALS) - 1] = desk.pair_of[m], 0
        for view in range(len(VIEWS)):
            signals[row, view] = desk.together[m, view]
        for i in range(len(ARTIST_VIEWS)):
            signals[row, len(VIEWS) + i] = desk.affinity[artist_of[m], ARTIST_VIEWS[i]]
    for place in range(len(reached)):
        if desk.row_of[reached[place]] >= 0:
            signals[desk.row_of[reached[place]], len(SIGNALS) - 1] = 10 / (10 + place)
    for m in found.track[begin:end]:
        desk.row_of[m] = -1
