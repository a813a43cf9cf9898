"""New releases by the listener's artists, and then by similar ones. They need no play by anyone."""

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array, Ragged, column, owners_of, starts_of
from mcta_tasks.model.history import MONTH_PLAYS
from mcta_tasks.ranking.batch import Batch, once
from mcta_tasks.ranking.candidates import (
    Candidates,
    Proposal,
    Reason,
    Source,
)
from mcta_tasks.ranking.catalogue import Catalogue
from mcta_tasks.ranking.search import best, first_unheard, spread, totals
from mcta_tasks.ranking.seeds import HABIT, OVERALL, affinities

RELEASE_DAYS = 28
ARTISTS, TRACKS_EACH, LEADING = 15, 12, 10
FOR_DISCOVER = 10


@once
def releases(catalogue: Catalogue) -> Ragged:
    """Each artist's, the newest first and of those the most played."""
    artist, chart = catalogue.artist, catalogue.chart
    age = (
        chart.get_column("release_age", default=pl.repeat(-1, len(chart), eager=True))
        .fill_null(-1)
        .to_numpy()
    )
    track = np.flatnonzero((age >= 0) & (age < RELEASE_DAYS) & catalogue.allowed & (artist >= 0)).astype(
        np.int32
    )
    track = track[np.lexsort((-column(chart, "trend")[track], age[track], artist[track]))]
    return Ragged(starts_of(np.bincount(artist[track], minlength=catalogue.artists)), track)


@once
def offered(batch: Batch) -> tuple[Proposal, Array]:
    """Best first, with a worth from 0 to 1.

    `via` is a track by the artist who led to a similar one, or -1.
    """
    catalogue, queues = batch.catalogue, releases(batch.catalogue)
    if not len(queues.values):
        return Proposal(*np.empty((3, 0), np.int32)), np.empty(0, np.float32)
    (artists, affinity), releasing = affinities(batch), np.diff(queues.starts) > 0
    owner, most = owners_of(artists.starts), np.full(batch.size, ARTISTS)
    # The plays of the last month decide, and the longer history only between artists that they leave level.
    by = Ragged(batch.pairs.starts, catalogue.artist[batch.pairs.track])
    month = totals(
        by, batch.liked & (by.values >= 0), batch.history[:, [MONTH_PLAYS]].copy(), catalogue.artists
    )[1][:, 0]
    weight = (month + (affinity[:, OVERALL] + affinity[:, HABIT]) / 2).astype(np.float32)
    weight /= np.bincount(owner, weight, batch.size)[owner] + 1e-9
    own = best(artists, releasing[artists.values], weight, most, catalogue.artists).values
    leading = best(
        artists, np.ones(len(weight), bool), weight, np.full(batch.size, LEADING), catalogue.artists
    )
    similar, seed = spread(artists, leading, weight, catalogue.similar_artists, releasing, most)

    user = np.concatenate([owner[own], owners_of(similar.starts)])
    worth = np.concatenate([0.5 + weight[own] / 2, weight[seed] / 2.01]).astype(np.float32)
    via = np.concatenate([np.full(len(own), -1), catalogue.track_by[artists.values[seed]]])
    order = np.lexsort((-worth, user))
    artist = np.concatenate([artists.values[own], similar.values])[order]
    found = first_unheard(batch.pairs, user[order], queues, artist, TRACKS_EACH, catalogue.size)
    row = order[owners_of(found.starts)]
    return Proposal(user[row], queues.values[found.values], via[row]), worth[row]


def propose(batch: Batch) -> Proposal:
    user, track, via = offered(batch)[0]
    first = np.arange(len(user)) - np.searchsorted(user, user) < FOR_DISCOVER
    return Proposal(user[first], track[first], np.asarray(via)[first])


def reason(batch: Batch, shown: Candidates) -> Reason:
    return Reason(shown.via >= 0, np.where(shown.via >= 0, shown.via, shown.track))


SOURCE = Source(propose, ("New from {artist}", "New for fans of {artist}"), reason)
