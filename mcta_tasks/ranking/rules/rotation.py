"""Without impressions, a new track is up for `lists.rest_after` days, and then rests for one day more.

A fresh find is up in any case: what the listener's plays of those last days lead to, and none of the week
before did. So it stays fresh for no longer, and no track is up on all seven days of a week.
"""

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, starts_of
from mcta_tasks.model.scores import DAY, PLAY, pair_rows
from mcta_tasks.ranking.batch import Batch, once
from mcta_tasks.ranking.candidates import Candidates, Rule
from mcta_tasks.ranking.features.around import WIDTH, mean_around
from mcta_tasks.ranking.search import totals
from mcta_tasks.ranking.seeds import own_artist_of, own_artists
from mcta_tasks.ranking.sources.releases import release_ages

LATELY, BEFORE = range(2)


def rests(batch: Batch, candidates: Candidates, name: str) -> Array | bool:
    days, catalogue = batch.settings.lists.rest_after, batch.catalogue
    if name not in ("discover", "new_artists") or not days:
        return False
    rows = np.flatnonzero((release_ages(catalogue) >= days)[candidates.track] & (candidates.pair < 0))
    rows = (
        rows[(np.diff(batch.impressions.starts) == 0)[candidates.user[rows]]]
        if len(batch.impressions.track)
        else rows
    )
    user, track = candidates.user[rows], candidates.track[rows]
    artist = own_artist_of(batch, user, track)
    # The tracks of a new artist rest together, whichever list has them.
    key = np.where(artist < 0, catalogue.act_key.take(track), catalogue.key.take(track))
    off, found = (
        np.flatnonzero(batch.day_of_cycle(user, key, 2 * days + 1) >= days),
        np.zeros(len(candidates.track), bool),
    )
    found[rows[off]] = ~_is_fresh(batch, user[off], track[off], artist[off])
    return found


def _is_fresh(batch: Batch, user: Array, track: Array, artist: Array) -> Array:
    played, is_new_favourite = _played(batch)
    tracks = Ragged(np.searchsorted(user, np.arange(batch.size + 1, dtype=user.dtype)), track)
    around = mean_around(tracks, batch.tracks, played, batch.knowledge.neighbours)
    return (around[:, BEFORE] == 0) & ((around[:, LATELY] > 0) | is_new_favourite[artist])


@once
def _played(batch: Batch) -> tuple[Array, Array]:
    """Whether each pair was played LATELY and BEFORE, and each own artist only lately. A row follows."""
    events, days, own = batch.events, batch.settings.lists.rest_after, own_artists(batch)
    kept = (events.age <= (days + 7) * DAY) & (events.event == PLAY)
    played = np.zeros((len(batch.owner) + 1, WIDTH), np.float32)
    rows = pair_rows(batch.pairs, starts_of(kept)[events.starts], events.pair[kept])
    played[rows, np.where(events.age[kept] <= days * DAY, LATELY, BEFORE)] = 1
    by_artist = totals(own.of_pair, played, len(own.views) + 1) > 0
    return played, by_artist[:, LATELY] & ~by_artist[:, BEFORE]


RULE = Rule(rests=rests)
