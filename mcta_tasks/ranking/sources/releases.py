"""New releases by the listener's artists, and then by similar ones. They need no play by anyone."""

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array, Ragged, column, owners_of, starts_of
from mcta_tasks.model.history import MONTH_PLAYS
from mcta_tasks.ranking.batch import Batch, once
from mcta_tasks.ranking.candidates import Candidates, Proposal, Reason, Source
from mcta_tasks.ranking.catalogue import Catalogue
from mcta_tasks.ranking.search import best, first_unheard, spread
from mcta_tasks.ranking.seeds import HABIT, OVERALL, own_artists

RELEASE_DAYS = 28
ARTISTS, TRACKS_EACH, LEADING = 15, 12, 10
FOR_DISCOVER = 10


@once
def release_ages(catalogue: Catalogue) -> Array:
    """In days. It is RELEASE_DAYS or more for a track that is no new release."""
    age = catalogue.chart.get_column("release_age", default=pl.repeat(-1, catalogue.size, eager=True))
    return np.where(age.fill_null(-1) < 0, RELEASE_DAYS, age.fill_null(0))


@once
def releases(catalogue: Catalogue) -> Ragged:
    """Each artist's, the newest first and of those the most played."""
    artist, chart, age = catalogue.artist, catalogue.chart, release_ages(catalogue)
    track = np.flatnonzero((age < RELEASE_DAYS) & catalogue.allowed & (artist >= 0)).astype(np.int32)
    track = track[np.lexsort((-column(chart, "trend")[track], age[track], artist[track]))]
    return Ragged(starts_of(np.bincount(artist[track], minlength=catalogue.artists)), track)


@once
def offered(batch: Batch) -> tuple[Proposal, Array]:
    """Best first, with a worth from 0 to 1."""
    catalogue, queues = batch.catalogue, releases(batch.catalogue)
    if not len(queues.values):
        return Proposal(*np.empty((3, 0), np.int32)), np.empty(0, np.float32)
    own, releasing = own_artists(batch), np.diff(queues.starts) > 0
    artists, owner, is_liked = own.artists, owners_of(own.artists.starts), own.favourite >= 0
    # The plays of the last month decide, and the longer history only between artists that they leave level.
    weight = (
        own.total(batch.history[:, MONTH_PLAYS] * batch.liked)
        + (own.views[:, OVERALL] + own.views[:, HABIT]) / 2
    )
    weight /= np.bincount(owner, weight, batch.size)[owner] + 1e-9
    theirs = best(
        artists, is_liked & releasing[artists.values], weight, batch.each(ARTISTS), catalogue.artists
    ).values
    leading = best(artists, is_liked, weight, batch.each(LEADING), catalogue.artists)
    similar = spread(
        leading, artists.values, weight, catalogue.similar_artists, releasing, batch.each(ARTISTS), artists
    )

    lead = np.concatenate([theirs, similar.via])
    worth = np.concatenate([0.5 + weight[theirs] / 2, weight[similar.via] / 2.01]).astype(np.float32)
    order = np.lexsort((-worth, owner[lead]))
    artist = np.concatenate([artists.values[theirs], similar.key])[order]
    found = first_unheard(batch.tracks, owner[lead][order], queues, artist, TRACKS_EACH, catalogue.size)
    row = order[owners_of(found.starts)]
    return Proposal(owner[lead[row]], queues.values[found.values], own.favourite[lead[row]]), worth[row]


def reason(batch: Batch, shown: Candidates) -> Reason:
    lead, artist = batch.pairs.track[shown.via], batch.catalogue.artist
    return Reason(artist[lead] != artist[shown.track], lead)


PHRASES = (
    "New from {artist}|New from an artist whom you play",
    "New for fans of {artist}|New, and like what you play",
)
SOURCE = Source(lambda batch: offered(batch)[0].first(FOR_DISCOVER), PHRASES, reason)
