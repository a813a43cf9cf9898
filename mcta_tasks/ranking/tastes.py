"""A batch's tastes: what each leads to, what it is called, and what is left of it."""

from typing import Any

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array, Ragged, grouped, owners_of, unit
from mcta_tasks.model.factors import sums
from mcta_tasks.model.points import fade_rate
from mcta_tasks.model.together import Neighbours, by_group
from mcta_tasks.ranking.batch import Batch, Knowledge, once
from mcta_tasks.ranking.catalogue import Catalogue
from mcta_tasks.ranking.search import Spread, best, spread
from mcta_tasks.ranking.seeds import HABIT, OVERALL, own_artists, views

# A main taste has this share of the weight of the listener's first, or their leading artist.
MAIN = 0.08
SEEDS, NEAR_ARTISTS = 6, 8


@once
def user_of(batch: Batch) -> Array:
    return owners_of(batch.tastes.starts)


@once
def is_main(batch: Batch) -> Array:
    tastes = batch.tastes
    return (tastes.weight >= MAIN * tastes.weight[tastes.starts[user_of(batch)]]) | (tastes.leading >= 0)


def pairs_of(batch: Batch, counted: Array) -> Array:
    """A column of `tastes` that counts from the listener's first pair, as rows of the batch's."""
    return np.where(counted < 0, -1, batch.pairs.starts[user_of(batch)] + counted)


def best_of_each(batch: Batch, worth: Array, most: int) -> Ragged:
    """The worthiest pairs of each main taste."""
    starts, rows = _members(batch)
    found = best(
        Ragged(starts, batch.pairs.track[rows]),
        worth[rows] > 0,
        worth[rows],
        most * is_main(batch),
        batch.catalogue.size,
    )
    return Ragged(found.starts, rows[found.values])


@once
def _members(batch: Batch) -> Ragged:
    starts, rows = grouped(batch.taste_of[:-1] + 1, len(user_of(batch)) + 1)
    return Ragged(starts[1:], rows)


def spread_from_each(batch: Batch, links: Neighbours, allowed: Array, most: int) -> Spread:
    weight, most_each = views(batch)[:, HABIT], np.full(len(user_of(batch)), most)
    return spread(_seeds(batch), batch.pairs.track, weight, links, allowed, most_each)


@once
def _seeds(batch: Batch) -> Ragged:
    return best_of_each(batch, views(batch)[:, HABIT] + np.float32(1e-20), SEEDS)


@once
def to_artists(knowledge: Knowledge) -> Neighbours:
    """From each track to the other artists whose tracks are played with it."""
    links, artist = knowledge.neighbours, knowledge.catalogue.artist
    return by_group(links, artist, knowledge.catalogue.artists)


@once
def near_artists(batch: Batch) -> Spread:
    has_tracks = np.diff(batch.catalogue.by_artist.starts) > 0
    return spread_from_each(batch, to_artists(batch.knowledge), has_tracks, NEAR_ARTISTS)


@once
def centres_of(batch: Batch) -> Array:
    """The mean direction of each taste's artists."""
    own = own_artists(batch)
    starts, rows = grouped(batch.taste_of[own.favourite] + 1, len(user_of(batch)) + 1)
    weight = own.views[rows, HABIT] + own.views[rows, OVERALL]
    return unit(sums(Ragged(starts[1:], own.artists.values[rows]), weight, batch.knowledge.artist_vectors))


def fading(batch: Batch) -> dict[str, Any]:
    """What is left of a taste `d` days after the as-of date is exp(−fade · (age + d))."""
    tastes = batch.tastes
    age, fade = (
        tastes.idle + batch.absence[user_of(batch)],
        fade_rate(batch.settings.cluster.decay, tastes.share),
    )
    return {"size": tastes.size, "share": tastes.share, "age": age, "fade": fade}


def names_of(catalogue: Catalogue, *tracks: Array) -> pl.Series:
    """After these tracks' artists, or else a label of the first. -1 is no track."""
    first, *others = (_names(catalogue)[np.where(some < 0, catalogue.size, some)] for some in tracks)
    named = pl.concat_str(
        first["lead"], *(rows["lead"] for rows in others), separator=" and ", ignore_nulls=True
    )
    return pl.select(pl.coalesce(named.replace("", None), first["label"], pl.lit("Your mix"))).to_series()


@once
def _names(catalogue: Catalogue) -> pl.DataFrame:
    names = catalogue.chart.select("lead", label=pl.col("labels").list.first().str.to_titlecase())
    return pl.concat([names, names.clear(1)], rechunk=True)
