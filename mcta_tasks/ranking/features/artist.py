"""What the listener has played of a candidate's artist.

An unknown artist looks like one whom they never played: having a name must tell the ranker nothing.
"""

from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates, Feature, Values
from mcta_tasks.ranking.search import find
from mcta_tasks.ranking.seeds import VIEWS, affinities

SEEN_AS = ("found_20", "played_14", "habit", "tracks")


def values(batch: Batch, candidates: Candidates) -> Values:
    (artists, affinity), catalogue = affinities(batch), batch.catalogue
    rows = find(artists, candidates.user, catalogue.artist[candidates.track], catalogue.artists)
    return Values(affinity.take([list(VIEWS).index(view) for view in SEEN_AS], axis=1), rows)


COLUMNS = {f"artist_{view}": f"Their tracks by its artist, {VIEWS[view]}" for view in SEEN_AS}
FEATURE = Feature("its artist", COLUMNS, values, source="artists")
