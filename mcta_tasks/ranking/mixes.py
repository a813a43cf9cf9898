"""A mix for each main taste: its own tracks and those played with them, familiar and new in turn."""

from typing import Any

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import (
    Array,
    Ragged,
    best_first,
    end_to_end,
    grouped,
    owners_of,
    some_groups,
    starts_of,
)
from mcta_tasks.model.factors import products
from mcta_tasks.model.history import DAYS_90, PLAYS_14
from mcta_tasks.model.kernels import kernel
from mcta_tasks.model.sampling import stir
from mcta_tasks.ranking.batch import Batch, once
from mcta_tasks.ranking.candidates import Candidates, Proposal
from mcta_tasks.ranking.placing import Placed, Ranked, followed_by, place
from mcta_tasks.ranking.rules import is_wanted
from mcta_tasks.ranking.search import first_unheard, worthiest
from mcta_tasks.ranking.seeds import HABIT, own_artists, tracks_by_its_artist
from mcta_tasks.ranking.sources import number_of, unite
from mcta_tasks.ranking.tastes import (
    best_of_each,
    centres_of,
    fading,
    is_main,
    names_of,
    near_artists,
    pairs_of,
    spread_from_each,
    user_of,
)

SHORTEST_MIX = 10
# A track's worth rises over so many days and then falls back, so that a mix turns over a little each day.
TURNOVER_DAYS = 14
OPENS = 1e9


@once
def naming(batch: Batch) -> tuple[Array, Array]:
    """For each taste, a pair by its anchor and one by its next artist, or -1; of those that a list
    may hold.
    """
    own, tastes = own_artists(batch), len(user_of(batch))
    pair, anchor = _on_top(batch), pairs_of(batch, batch.tastes.anchor)
    taste, weight = batch.taste_of[pair], own.views[:, HABIT] + np.float32(1e-20)
    weight[own.of_pair[anchor][own.of_pair[anchor] >= 0]] = OPENS
    first = worthiest(taste, weight, tastes)
    weight[first[first >= 0]] = 0
    return np.where(first < 0, anchor, np.append(pair, -1)[first]), np.append(pair, -1)[
        worthiest(taste, weight, tastes)
    ]


def names(batch: Batch) -> pl.Series:
    return names_of(batch.catalogue, *(np.append(batch.pairs.track, -1)[pair] for pair in naming(batch)))


def mixes_of(batch: Batch) -> Placed:
    """A group for each taste. One that must have a mix, and has too few artists for it, borrows some."""
    placed = place(batch, ranked := _candidates(batch), "mix", batch.settings.lists.mix_length)
    group = np.arange(len(ranked.user))
    short = group[
        _is_needed(batch) & _has_mix(batch)[:-1] & (np.diff(placed.shown.starts) < _shortest(batch))
    ]
    if not len(short):
        return placed
    again = place(
        batch, followed_by(ranked, short, *_borrowed(batch, ranked, short)), "mix", _shortest(batch)
    )
    group[short] = len(group) + np.arange(len(short))
    *shown, score = some_groups(end_to_end([[*some.shown, some.score] for some in (placed, again)]), group)
    return Placed(Candidates(*shown), score, np.diff(shown[0]))


def _borrowed(batch: Batch, ranked: Ranked, short: Array) -> tuple[Array, list[Array]]:
    """For each of these tastes, the listener's tracks that are in no mix, the nearest to it first."""
    worth = _worth(batch).copy()
    worth[ranked.candidates.pair[ranked.candidates.pair >= 0]] = 0
    starts, pair = Ragged(batch.pairs.starts, np.arange(len(worth), dtype=np.int32)).select(
        ranked.user[short]
    )
    owner, pair = owners_of(starts)[worth[pair] > 0], pair[worth[pair] > 0]
    order = np.argsort(-_fit(batch, short[owner], batch.pairs.track[pair]) * worth[pair], kind="stable")
    order = order[np.sort(np.unique(pair[order], return_index=True)[1])]  # each to one taste only
    pair = pair[order]
    return owner[order], [
        batch.owner[pair],
        batch.pairs.track[pair],
        pair,
        np.full_like(pair, number_of("history")),
        pair,
    ]


def _candidates(batch: Batch) -> Ranked:
    """A group for each taste. A track goes to only one of a listener's mixes."""
    catalogue, length, user = batch.catalogue, batch.settings.lists.mix_length, user_of(batch)
    own, worth = own_artists(batch), _worth(batch).copy()
    leading = np.append(own.of_pair, -1)[pairs_of(batch, batch.tastes.leading)]
    for n, pair in enumerate((*naming(batch), np.append(_on_top(batch), -1)[leading])):
        worth[pair[pair >= 0]] *= OPENS / 100**n
    familiar = best_of_each(batch, worth, length).values
    near, artists = (
        spread_from_each(batch, batch.knowledge.neighbours, catalogue.allowed, length),
        near_artists(batch),
    )
    each, by = -(-length // 12), owners_of(artists.starts)
    hits = first_unheard(batch.tracks, user[by], catalogue.by_artist, artists.key, each, catalogue.size)
    row = owners_of(hits.starts)
    depth = np.arange(len(row)) - hits.starts[row]
    found, rows = unite(
        batch,
        {
            "history": Proposal(batch.owner[familiar], batch.pairs.track[familiar], familiar),
            "together": Proposal(user[owners_of(near.starts)], near.key, near.via),
            "new_artists": Proposal(user[by[row]], catalogue.by_artist.values[hits.values], artists.via[row]),
        },
    )
    worth = np.concatenate([worth[familiar], near.total, artists.total[row] / (2 + 2 * depth)])[rows]
    is_new = found.pair < 0
    worth[is_new] *= _turning(batch, found.user[is_new], found.track[is_new])
    taste = np.where(is_new | (found.pair == found.via), batch.taste_of[found.via], -1)
    worth *= _fit(batch, taste, found.track)
    starts, order = grouped(np.where(_has_mix(batch)[taste], taste + 1, 0), len(user) + 1)
    found = found.take(starts[1:] - starts[1], order := order[starts[1] :])
    order = in_turn(found.starts, best_first(found.starts, worth[order]), found.pair)
    score = np.empty(len(order), np.float32)
    score[order] = 10 / (10 + np.arange(len(order)) - found.starts[owners_of(found.starts)])
    return Ranked(user, found, score, order)


def describe(batch: Batch, length: Array) -> tuple[Array, dict[str, Any]]:
    """Which tastes' mixes are long enough, and their numbers, ids, names and fading."""
    user, kept = user_of(batch), np.flatnonzero(length >= np.where(_is_needed(batch), 1, _shortest(batch)))
    anchor = batch.pairs.track[pairs_of(batch, batch.tastes.anchor)[kept]]
    number = np.arange(1, len(kept) + 1) - np.searchsorted(user[kept], user[kept])
    return kept, {
        "list": "mix_" + pl.Series(number).cast(pl.String),
        "eligible": length[kept],
        "key": stir(batch.catalogue.act_key[anchor] + batch.hash[user[kept]].astype(np.uint64)),
        "name": names(batch)[kept],
        **{name: values[kept] for name, values in fading(batch).items()},
    }


def _shortest(batch: Batch) -> int:
    return min(SHORTEST_MIX, batch.settings.lists.mix_length)


def _is_needed(batch: Batch) -> Array:
    """A listener's first taste, and their leading artist's, have a mix however short."""
    return (np.diff(user_of(batch), prepend=-1) != 0) | (batch.tastes.leading >= 0)


def _has_mix(batch: Batch) -> Array:
    """The first main tastes, of which the last gives way to the leading artist's. One more False follows."""
    user, starts, most = user_of(batch), batch.tastes.starts, batch.settings.lists.mixes
    before = starts_of(is_main(batch))
    place, leads = before[:-1] - before[starts[user]], (batch.tastes.leading >= 0) & (most > 1)
    room = most - np.bincount(user, leads & (place >= most), batch.size)[user]
    return np.append(is_main(batch) & (place < room) | leads, False)


@once
def _worth(batch: Batch) -> Array:
    """Of each pair in its mix. An artist with many tracks must leave room for the others."""
    history = batch.history
    worth = np.sqrt((history[:, DAYS_90] + history[:, PLAYS_14] + 0.1) / (1 + tracks_by_its_artist(batch)))
    is_open = batch.liked & is_wanted(batch) & batch.catalogue.allowed[batch.pairs.track]
    return (worth * is_open * _turning(batch, batch.owner, batch.pairs.track)).astype(np.float32)


@once
def _on_top(batch: Batch) -> Array:
    """The worthiest pair by each of the listeners' artists, or -1."""
    return worthiest(own_artists(batch).of_pair, _worth(batch), len(own_artists(batch).views))


def _fit(batch: Batch, taste: Array, track: Array) -> Array:
    """So that a mix holds together, a track counts by how near its artist is to the taste's centre."""
    artist, found = batch.catalogue.artist[track], np.full(len(track), 0.2, np.float32)
    rows = np.flatnonzero((artist >= 0) & (taste >= 0))
    found[rows] = (
        products(centres_of(batch), taste[rows], batch.knowledge.artist_vectors, artist[rows]).clip(0.1) ** 3
    )
    return found


def _turning(batch: Batch, user: Array, track: Array) -> Array:
    day = batch.day_of_cycle(user, batch.catalogue.key[track], TURNOVER_DAYS)
    return (0.4 + day / TURNOVER_DAYS) * np.where(batch.catalogue.in_season, 1, 0.1)[track]


@kernel
def in_turn(starts: Array, order: Array, pair: Array) -> Array:
    """Each group of `order` again, with a familiar and a new track in turn while both last."""
    turns = np.empty_like(order)
    for group in range(len(starts) - 1):
        first, size, familiar = starts[group], starts[group + 1] - starts[group], 0
        for row in order[first : first + size]:
            familiar += pair[row] >= 0
        old = new = 0
        for row in order[first : first + size]:
            if pair[row] >= 0:
                turns[first + old + min(old, size - familiar)] = row
                old += 1
            else:
                turns[first + new + min(new + 1, familiar)] = row
                new += 1
    return turns
