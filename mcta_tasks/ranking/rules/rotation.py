"""Without impressions, a new track is up for `lists.rest_after` days in a row at most, going by the date.

It rests twice in a cycle, which by default is a week. On the cycle's first day it weighs more in `discover`,
so that tracks from further down take turns in the top ten.

A fresh find never rests: what the listener's plays of the last days lead to, and none of the week before did.
Its first day is the day after they played those.
"""

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, starts_where
from mcta_tasks.model.scores import DAY, PLAY, pair_rows
from mcta_tasks.ranking.batch import Batch, once
from mcta_tasks.ranking.candidates import Candidates, Rule
from mcta_tasks.ranking.features.around import WIDTH, mean_around
from mcta_tasks.ranking.search import totals
from mcta_tasks.ranking.seeds import own_artist_of, own_artists
from mcta_tasks.ranking.sources.releases import release_ages

FIRST_DAY = {"discover": 5, "new_artists": 1}
YESTERDAY, LATELY, BEFORE = range(3)


def weighs(batch: Batch, candidates: Candidates, name: str) -> Array | int:
    days, catalogue = batch.settings.lists.rest_after, batch.catalogue
    if name not in FIRST_DAY or not days:
        return 1
    goes_by_date = np.diff(batch.impressions.starts) == 0
    rows = np.flatnonzero((candidates.pair < 0) & goes_by_date[candidates.user])
    user, track = candidates.user[rows], candidates.track[rows]
    artist = own_artist_of(batch, user, track)
    # The tracks of a new artist rest together, whichever list has them.
    key = np.where(artist < 0, catalogue.act_key.take(track), catalogue.key.take(track))
    cycle = np.ones(2 * days + 1, np.float32)
    cycle[[0, days, -1]] = FIRST_DAY[name], 0, 0
    weight = cycle[batch.day_of_cycle(user, key, len(cycle))]
    weight = np.maximum(weight, (release_ages(catalogue) < days)[track])

    back = np.flatnonzero((batch.absence <= days)[user])
    is_fresh, is_first_day = _fresh(batch, user[back], track[back], artist[back])
    weight[back] = np.maximum(weight[back], is_fresh * np.where(is_first_day, FIRST_DAY[name], 1))
    found = np.ones(len(candidates.track), np.float32)
    found[rows] = weight
    return found


def _fresh(batch: Batch, user: Array, track: Array, artist: Array) -> tuple[Array, Array]:
    """Whether each is a fresh find, and whether yesterday's plays lead to it."""
    played, is_new_favourite = _played(batch)
    tracks = Ragged(np.searchsorted(user, np.arange(batch.size + 1, dtype=user.dtype)), track)
    around = mean_around(tracks, batch.tracks, played, batch.knowledge.neighbours) > 0
    return ~around[:, BEFORE] & (around[:, LATELY] | is_new_favourite[artist]), around[:, YESTERDAY]


@once
def _played(batch: Batch) -> tuple[Array, Array]:
    """Whether each pair was played in each period, and each own artist only lately. A row follows."""
    events, days, own = batch.events, batch.settings.lists.rest_after, own_artists(batch)
    kept = (events.age <= (days + 7) * DAY) & (events.event == PLAY)
    played, age = np.zeros((len(batch.owner) + 1, WIDTH), np.float32), events.age[kept]
    rows = pair_rows(batch.pairs, starts_where(events.starts, kept), events.pair[kept])
    played[rows, np.where(age <= days * DAY, LATELY, BEFORE)] = played[rows[age <= DAY], YESTERDAY] = 1
    by_artist = totals(own.of_pair, played, len(own.views) + 1) > 0
    return played, by_artist[:, LATELY] & ~by_artist[:, BEFORE]


RULE = Rule(weighs=weighs)
