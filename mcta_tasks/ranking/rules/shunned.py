"""After several dislikes of an artist, with no play since, only the listener's likes of them are left."""

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, starts_of
from mcta_tasks.model.history import LAST_AGE
from mcta_tasks.model.scores import DISLIKED, LIKED
from mcta_tasks.ranking.batch import Batch, once
from mcta_tasks.ranking.candidates import Candidates, Rule, of_own
from mcta_tasks.ranking.search import find

DISLIKES = 3


@once
def shunned(batch: Batch) -> Ragged:
    """For each listener, a disliked pair for each artist whom they shun."""
    pairs, artist = batch.pairs, batch.catalogue.artist[batch.pairs.track]
    disliked = (pairs.marks & DISLIKED > 0) & (artist >= 0) & batch.settings.lists.drop_rejected
    rows = np.flatnonzero(
        (np.bincount(batch.owner[disliked], minlength=batch.size) >= DISLIKES).take(batch.owner)
    )
    _, group = np.unique(batch.owner[rows].astype(np.int64) << 32 | artist[rows] + 1, return_inverse=True)
    # A pair's `idle` counts from the listener's last event, and a play's age from today.
    played = np.where(
        batch.liked[rows], batch.history[rows, LAST_AGE] - batch.absence[batch.owner[rows]], np.inf
    )
    last_played = np.full(len(rows), np.inf)
    np.minimum.at(last_played, group, played)
    since = disliked[rows] & (pairs.idle[rows] < last_played[group])
    _, first, dislikes = np.unique(group[since], return_index=True, return_counts=True)
    found = rows[since][first[dislikes >= DISLIKES]]
    return Ragged(starts_of(np.bincount(batch.owner[found], minlength=batch.size)), found)


def bars(batch: Batch, candidates: Candidates, name: str) -> Array | bool:
    (starts, pairs), catalogue = shunned(batch), batch.catalogue
    if not len(pairs):
        return False
    artists = Ragged(starts, catalogue.artist[batch.pairs.track[pairs]])
    by_them = find(artists, candidates.user, catalogue.artist[candidates.track], catalogue.artists) >= 0
    return by_them & ~of_own(batch.pairs.marks & LIKED > 0, candidates)


RULE = Rule(bars=bars)
