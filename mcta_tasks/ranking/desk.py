"""One listener's history, spread over the catalogue so that any track or artist is one look-up away."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.kernels import Array, tight_kernel
from mcta_tasks.model.together import Neighbours
from mcta_tasks.ranking.seeds import HABIT, OVERALL, TRACKS, VIEWS, add_views


class Desk(NamedTuple):
    pair_of: Array
    """Each track's row in the batch's history, or -1."""
    row_of: Array
    """Each track's row among the candidates, or -1."""
    together: Array
    """What the seeds pass on to each track, in each view."""
    strongest: Array
    origin: Array
    """The seed that passed on the most."""
    affinity: Array
    """For each artist. The last row stays 0 for unknown ones: having a name must tell the ranker nothing."""
    worth: Array
    pool: Array
    near: Array
    """The tracks that `together` has."""
    artists: Array
    """The artists that `affinity` has."""


def clean_desk(tracks: int, artists: int) -> Desk:
    pair_of, row_of, origin, pool, near, named = np.full((6, tracks + 1), -1, np.int32)
    together, affinity = (np.zeros((rows, len(VIEWS)), np.float32) for rows in (tracks, artists + 1))
    strongest, worth = np.zeros((2, tracks), np.float32)
    return Desk(pair_of, row_of, together, strongest, origin, affinity, worth, pool, near, named)


@tight_kernel
def lay_out(
    own: Array, first: int, weights: Array, artist_of: Array, by_artist: bool, desk: Desk
) -> tuple[int, int]:
    """Put the listener's liked tracks in the pool, and add up their artists."""
    liked = artists = 0
    for i in range(len(own)):
        m, row, artist = own[i], first + i, artist_of[own[i]]
        desk.pair_of[m] = row
        if weights[row, TRACKS]:
            desk.pool[liked], desk.worth[m] = m, weights[row, OVERALL] + 0.2 * weights[row, HABIT]
            liked += 1
            if artist >= 0 and by_artist:
                desk.artists[artists] = artist
                artists += desk.affinity[artist, TRACKS] == 0
                add_views(desk.affinity, artist, weights, row, 1.0)
    return liked, artists


@tight_kernel
def spread(seeds: int, weights: Array, neighbours: Neighbours, desk: Desk) -> int:
    """Pass each seed's weight on to the tracks played with it, and remember which seed gave most."""
    near, together = 0, desk.together
    for m in desk.pool[:seeds]:
        row = desk.pair_of[m]
        for i in range(neighbours.starts[m], neighbours.starts[m + 1]):
            j, weight = np.uint32(neighbours.track[i]), neighbours.weight[i]
            desk.near[near] = j
            near += together[j, TRACKS] == 0
            add_views(together, j, weights, row, weight)
            given = weight * weights[row, OVERALL]
            desk.origin[j] = row if given >= desk.strongest[j] else desk.origin[j]
            desk.strongest[j] = max(desk.strongest[j], given)
    return near


@tight_kernel
def wipe(own: Array, near: int, artists: int, desk: Desk) -> None:
    for m in own:
        desk.pair_of[m] = -1
    for m in desk.near[:near]:
        desk.strongest[m] = 0
        for view in range(len(VIEWS)):
            desk.together[m, view] = 0
    for artist in desk.artists[:artists]:
        for view in range(len(VIEWS)):
            desk.affinity[artist, view] = 0
