"""The tracks worth ranking for each listener, and which source put each forward."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, keep_best, kernel
from mcta_tasks.model.cascade import Reached
from mcta_tasks.model.history import DAYS_SLOW, FAST, MEDIUM
from mcta_tasks.model.scores import Pairs
from mcta_tasks.model.together import Neighbours
from mcta_tasks.ranking.knowledge import Catalogue

SOURCES = ("history", "together", "cascade", "artists", "trending")
HISTORY, TOGETHER, CASCADE, ARTISTS, TRENDING = range(len(SOURCES))
SIGNALS = (
    *("together_fast", "together_medium", "together_slow", "together_best", "together_links"),
    *("artist_medium", "artist_slow", "artist_tracks", "cascade", "cascade_rank"),
)
# The effort spent on a listener follows the size of their history, between these bounds.
SEEDS, FAMILIAR, NEW = (40, 400), (50, 400), (50, 400)
TRACKS_PER_EXTRA = 4
FROM_CASCADE, FROM_TRENDING, FROM_ARTIST, TOP_ARTISTS = 20, 20, 5, 10


class Candidates(NamedTuple):
    starts: Array
    track: Array
    pair: Array
    """The row in the batch's history, or -1 for a track that is new to the listener."""
    source: Array
    via: Array
    """The row of the pair, or for the cascade of the point, that led here."""
    signals: Array
    """SIGNALS, a row for each candidate."""


@kernel
def seed_weights(history: Array) -> Array:
    """How much each of a listener's tracks speaks for them, over the last days, weeks and months."""
    weights = np.empty((len(history), 4), np.float32)
    for row in range(len(history)):
        weights[row, 0] = np.sqrt(history[row, FAST])
        weights[row, 1] = np.sqrt(history[row, MEDIUM])
        weights[row, 2] = np.sqrt(history[row, DAYS_SLOW])
        weights[row, 3] = weights[row, 1] + np.float32(0.5) * weights[row, 2]
    return weights


@kernel
def gather(
    pairs: Pairs,
    weights: Array,
    reached: Reached,
    catalogue: Catalogue,
    neighbours: Neighbours,
    use: Array,
    length: int,
) -> Candidates:
    users, offset, tracks = len(pairs.starts) - 1, pairs.starts[0], len(catalogue.artist)
    sizes = pairs.starts[1:] - pairs.starts[:-1]
    most = users * (
        2 * max(length, FAMILIAR[0], NEW[0]) + FROM_CASCADE + FROM_TRENDING + FROM_ARTIST * TOP_ARTISTS
    ) + 2 * (len(weights) // TRACKS_PER_EXTRA)
    starts, end = np.zeros(users + 1, np.int64), 0
    track, pair, via = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.int32)
    source, signals = np.empty(most, np.uint8), np.zeros((most, len(SIGNALS)), np.float32)

    # What the listener at hand says of each track and artist. It is wiped after them.
    pair_of, row_of = np.full(tracks, -1, np.int32), np.full(tracks, -1, np.int32)
    together, strongest = np.zeros((tracks, 5), np.float32), np.empty(tracks, np.int32)
    affinity = np.zeros((len(catalogue.by_artist.starts), 3), np.float32)
    worth, artist_worth = np.empty(tracks, np.float32), np.empty(len(affinity), np.float32)
    own, touched, artists = (
        np.empty(tracks + 1, np.int32),
        np.empty(tracks + 1, np.int32),
        np.empty(tracks + 1, np.int32),
    )
    for user in range(users):
        first, extra = pairs.starts[user] - offset, sizes[user] // TRACKS_PER_EXTRA
        liked, named, near, totals = 0, 0, 0, np.full(3, 1e-12, np.float32)
        for row in range(first, first + sizes[user]):
            m = pairs.track[offset + row]
            pair_of[m] = row
            if pairs.score[offset + row] > 0 and weights[row, 3] > 0:
                own[liked], worth[m], artist = m, weights[row, 3], catalogue.artist[m]
                liked += 1
                for speed in range(3):
                    totals[speed] += weights[row, speed]
                if artist >= 0 and use[ARTISTS]:
                    artists[named] = artist
                    named += affinity[artist, 2] == 0
                    affinity[artist, 0] += weights[row, 1]
                    affinity[artist, 1] += weights[row, 2]
                    affinity[artist, 2] += 1
        fast, medium, slow = 1 / totals[0], 1 / totals[1], 1 / totals[2]

        for m in own[: keep_best(own, liked, worth, min(SEEDS[0] + extra, SEEDS[1])) * use[TOGETHER]]:
            row = pair_of[m]
            a, b, c = weights[row, 0] * fast, weights[row, 1] * medium, weights[row, 2] * slow
            for i in range(neighbours.starts[m], neighbours.starts[m + 1]):
                j, weight = neighbours.track[i], neighbours.weight[i]
                touched[near] = j
                near += together[j, 4] == 0
                together[j, 0] += weight * a
                together[j, 1] += weight * b
                together[j, 2] += weight * c
                together[j, 4] += 1
                better = weight * (b + c) >= together[j, 3]
                strongest[j] = row if better else strongest[j]
                together[j, 3] = max(together[j, 3], weight * (b + c))

        begin = end
        for m in own[:liked]:
            worth[m] = weights[pair_of[m], 1] * medium + weights[pair_of[m], 2] * slow + together[m, 1]
        for m in own[: keep_best(own, liked, worth, min(FAMILIAR[0] + extra, FAMILIAR[1])) * use[HISTORY]]:
            if catalogue.allowed[m]:
                row_of[m], track[end], source[end], via[end] = end, m, HISTORY, pair_of[m]
                end += 1

        unknown = 0
        for j in touched[:near]:
            own[unknown], worth[j] = j, together[j, 1] + together[j, 2]
            unknown += (pair_of[j] < 0) & catalogue.allowed[j]
        for j in own[: keep_best(own, unknown, worth, max(length, min(NEW[0] + extra, NEW[1])))]:
            row_of[j], track[end], source[end], via[end] = end, j, TOGETHER, strongest[j]
            end += 1

        wanted = FROM_CASCADE
        for i in range(reached.starts[user], reached.starts[user + 1]):
            m = reached.track[i]
            if row_of[m] < 0 and wanted and (pair_of[m] < 0 or not use[HISTORY]):
                row_of[m], track[end], source[end], via[end] = end, m, CASCADE, reached.point[i]
                end, wanted = end + 1, wanted - 1
            if row_of[m] >= 0:
                signals[row_of[m], 8] = np.exp(reached.log_score[i] - reached.log_score[reached.starts[user]])
                signals[row_of[m], 9] = 1 / (1 + i - reached.starts[user])

        for artist in artists[:named]:
            artist_worth[artist] = affinity[artist, 0] * medium + affinity[artist, 1] * slow
        for artist in artists[: keep_best(artists, named, artist_worth, TOP_ARTISTS)]:
            wanted = FROM_ARTIST
            for i in range(catalogue.by_artist.starts[artist], catalogue.by_artist.starts[artist + 1]):
                m = catalogue.by_artist.values[i]
                wanted -= pair_of[m] < 0
                if wanted < 0:
                    break
                if pair_of[m] < 0 and row_of[m] < 0:
                    row_of[m], track[end], source[end], via[end] = end, m, ARTISTS, -1
                    end += 1

        wanted = FROM_TRENDING * use[TRENDING] * (liked > 0)
        for m in catalogue.trending:
            wanted -= pair_of[m] < 0
            if wanted < 0:
                break
            if pair_of[m] < 0 and row_of[m] < 0:
                row_of[m], track[end], source[end], via[end] = end, m, TRENDING, -1
                end += 1

        for row in range(begin, end):
            m, artist = track[row], catalogue.artist[track[row]]
            pair[row], row_of[m] = pair_of[m], -1
            for signal in range(5):
                signals[row, signal] = together[m, signal]
            # An unknown artist reads as one never played: that a track has a name must tell nothing.
            signals[row, 5], signals[row, 6] = affinity[artist, 0] * medium, affinity[artist, 1] * slow
            signals[row, 7] = affinity[artist, 2]
        for j in touched[:near]:
            for signal in range(5):
                together[j, signal] = 0
        for artist in artists[:named]:
            affinity[artist, 0] = affinity[artist, 1] = affinity[artist, 2] = 0
        for row in range(first, first + sizes[user]):
            pair_of[pairs.track[offset + row]] = -1
        starts[user + 1] = end
    return Candidates(starts, track[:end], pair[:end], source[:end], via[:end], signals[:end])
