"""How new a release is, times how much the listener plays its artist. Only the fixed blend can weigh it."""

import numpy as np

from mcta_tasks.model.arrays import Array
from mcta_tasks.ranking.batch import Batch, once
from mcta_tasks.ranking.candidates import Candidates, Feature, Values
from mcta_tasks.ranking.catalogue import Catalogue
from mcta_tasks.ranking.seeds import OVERALL, own_artist_of, own_artists
from mcta_tasks.ranking.sources.releases import releases

HALF_LIFE = 7


@once
def newness(catalogue: Catalogue) -> Array:
    found, track = np.zeros(catalogue.size, np.float32), releases(catalogue).values
    if len(track):
        found[track] = 0.5 ** (catalogue.chart["release_age"].to_numpy()[track] / HALF_LIFE)
    return found


def values(batch: Batch, candidates: Candidates) -> Values:
    found = newness(batch.catalogue)[candidates.track]
    new = np.flatnonzero(found)
    rows = own_artist_of(batch, candidates.user[new], candidates.track[new])
    found[new] *= np.append(own_artists(batch).views[:, OVERALL], 0)[rows]
    return Values(found)


FEATURE = Feature(
    "its release", {"release": "Their artist's, and just out"}, values, ("new",), source="releases"
)
