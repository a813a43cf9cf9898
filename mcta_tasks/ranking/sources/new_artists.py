"""One good first track by each of some artists whom the listener has never touched."""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, best_first, column, grouped, owners_of, starts_of, unit
from mcta_tasks.model.factors import direction_of, highest_products, nearest, products
from mcta_tasks.model.history import PLAYS_14, PLAYS_90
from mcta_tasks.model.tastes import threshold_of
from mcta_tasks.ranking.batch import Batch, Knowledge, once
from mcta_tasks.ranking.candidates import Candidates, Proposal, Reason, Source, track_of
from mcta_tasks.ranking.catalogue import Catalogue
from mcta_tasks.ranking.search import Spread, best, first_unheard, spread
from mcta_tasks.ranking.seeds import FOUND_20, HABIT, OVERALL, SEEDS, own_artists, tracks_by_its_artist
from mcta_tasks.ranking.sources.factors import likeliest
from mcta_tasks.ranking.tastes import centres_of, near_artists, to_artists, user_of
from mcta_tasks.spacing import SPAN

SHORTEST = 20
# The logarithm of an artist's odds is a weighted sum of these.
SIGNALS = {
    "how much listeners like them play the artist": 0.5,
    "how alike the artist's listeners are to them": 2.3,
    "tracks played together with the artist's": 0.6,
    "their nearest taste": 0.15,
    "the artist's rise": 0.3,
}
# An artist is "for fans of" the nearest of so many of the listener's own, if that is nearer than most pairs.
LEADS, NEARER_THAN = 16, 0.91


class Offer(NamedTuple):
    proposal: Proposal
    """Best first."""
    parts: Array
    """A row for each of SIGNALS."""


def length_of(batch: Batch) -> int:
    """Enough for `discover` too."""
    lists = batch.settings.lists
    return max(min(SHORTEST, lists.length), -(-lists.length * lists.new_artists // SPAN))


@once
def offered(batch: Batch) -> Offer:
    own, factors, without = own_artists(batch), batch.knowledge.artist_factors, batch.settings.ranker.without
    assert factors
    plays = own.total((batch.history[:, PLAYS_14] + batch.history[:, PLAYS_90] / 8) * batch.liked)
    # Whom they have just found says as much as whom they play.
    leanings = (
        direction_of(own.artists, weight, factors) for weight in (plays, 100 * own.views[:, FOUND_20])
    )
    direction = unit(np.add(*leanings)) * ("factors" not in without)
    starts, artist, together, _ = _candidates(batch, direction)
    user, row, (trend, rise) = owners_of(starts), factors.row[artist], _popularity(batch.catalogue)
    alike = products(direction, user, factors.direction, row)

    def beside_the_best(values: Array, floor: float) -> Array:
        most = np.maximum.reduceat(np.append(values, 0), starts[:-1])[user]
        return np.log(values / np.maximum(most, 1e-20) + floor)

    likely = np.maximum(alike, 0) * factors.outward[row] + 1e-6 * trend[artist]
    signals = (
        beside_the_best(likely, 0.1),
        alike,
        beside_the_best(together, 0.3),
        _nearest_taste(batch, user, artist),
        rise[artist],
    )
    parts = np.array(
        [weight * signal for weight, signal in zip(SIGNALS.values(), signals, strict=True)], np.float32
    )
    order, by_artist = best_first(starts, parts.sum(axis=0)), batch.catalogue.by_artist
    return Offer(
        Proposal(user, by_artist.values[by_artist.starts[artist[order]]], _leads(batch, user, artist[order])),
        parts[:, order],
    )


def _candidates(batch: Batch, direction: Array) -> Spread:
    """Those played together with the listener's tracks, and those from factors, each taste and the chart."""
    catalogue, known, most = batch.catalogue, own_artists(batch).artists, length_of(batch)
    without, near, size = batch.settings.ranker.without, near_artists(batch), catalogue.artists
    likely = highest_products(direction, *_likeliest(batch.knowledge), known, most + SPAN, size)
    lacking, chart = np.flatnonzero(np.diff(likely.starts) < most), _chart(catalogue)
    popular = first_unheard(known, lacking, chart, np.zeros_like(lacking), most + SPAN, size)
    more = [
        (owners_of(likely.starts), likely.values),
        (lacking[owners_of(popular.starts)], chart.values[popular.values]),
    ]
    more += [(user_of(batch)[owners_of(near.starts)], near.key)] * ("tastes" not in without)
    user, artist = map(np.concatenate, zip(*more, strict=True))
    starts, rows = grouped(user, batch.size)
    is_seed = batch.liked & ("together" not in without)
    weight = np.log1p(batch.history[:, PLAYS_90]) / np.sqrt(1 + tracks_by_its_artist(batch))
    return spread(
        best(batch.tracks, is_seed, weight, SEEDS + 2 * batch.extra, catalogue.size),
        batch.pairs.track,
        weight,
        to_artists(batch.knowledge),
        np.diff(catalogue.by_artist.starts) > 0,
        batch.each(SPAN),
        but=known,
        also=Ragged(starts, artist[rows]),
    )


def _nearest_taste(batch: Batch, user: Array, artist: Array) -> Array:
    """The highest cosine between an artist's vector and the centre of one of the listener's tastes."""
    centres = Ragged(batch.tastes.starts, np.arange(len(user_of(batch)), dtype=np.int32))
    cosine = nearest(centres, centres_of(batch), user, batch.knowledge.artist_vectors, artist)[1]
    return cosine * ("tastes" not in batch.settings.ranker.without)


def _leads(batch: Batch, user: Array, artist: Array) -> Array:
    """A pair by the nearest of the listener's leading artists, or -1 if none is near."""
    own, (vectors, near_enough) = own_artists(batch), _likeness(batch.knowledge)
    worth = own.views[:, OVERALL] + own.views[:, HABIT]
    starts, rows = best(own.artists, own.favourite >= 0, worth, batch.each(LEADS), batch.catalogue.artists)
    place, cosine = nearest(Ragged(starts, own.artists.values[rows]), vectors, user, vectors, artist)
    return np.where(cosine > near_enough, np.append(own.favourite[rows], -1)[place], -1)


@once
def _likeness(knowledge: Knowledge) -> tuple[Array, float]:
    """Artists are near if they have the same listeners, and are played in the same sessions."""
    assert (factors := knowledge.artist_factors)
    both = unit(np.hstack([knowledge.artist_vectors, factors.direction[factors.row]]))
    return both, threshold_of(both, NEARER_THAN)


@once
def _popularity(catalogue: Catalogue) -> tuple[Array, Array]:
    """Each artist's listeners of late, and the logarithm of those as a share of all."""
    trend, listeners = (
        np.bincount(catalogue.artist + 1, column(catalogue.chart, name) * weight, catalogue.artists + 1)[1:]
        for name, weight in (("trend", np.where(catalogue.in_season, 1, 0.01)), ("listeners", 1))
    )
    return trend / max(1e-9, trend.max(initial=0)), np.log((trend + 1) / (listeners + 5))


@once
def _chart(catalogue: Catalogue) -> Ragged:
    order = np.argsort(-_popularity(catalogue)[0], kind="stable").astype(np.int32)
    order = order[np.diff(catalogue.by_artist.starts)[order] > 0]
    return Ragged(starts_of([len(order)]), order)


@once
def _likeliest(knowledge: Knowledge) -> tuple[Array, Array]:
    assert knowledge.artist_factors
    return likeliest(knowledge.artist_factors, np.diff(knowledge.catalogue.by_artist.starts) > 0)


def reason(batch: Batch, shown: Candidates) -> Reason:
    return Reason((shown.via < 0) * (2 - batch.likes_any[shown.user]), track_of(batch, shown.via))


PHRASES = (
    "For fans of {artist}|A new artist, close to what you play",
    "A new artist for listeners like you",
    "An artist whom many play",
)
# They have their own list and their own places in `discover`, so the rankers get none.
SOURCE = Source(lambda batch: Proposal(*np.empty((2, 0), np.int32)), PHRASES, reason)
