"""What the listener has played of a candidate's artist.

An unknown artist looks like one whom they never played: having a name must tell the ranker nothing.
"""

from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates, Feature, Values
from mcta_tasks.ranking.seeds import VIEWS, own_artist_of, own_artists

SEEN_AS = ("found_20", "played_14", "habit", "last_10")


def values(batch: Batch, candidates: Candidates) -> Values:
    table = own_artists(batch).views.take([list(VIEWS).index(view) for view in SEEN_AS], axis=1)
    return Values(table, own_artist_of(batch, candidates.user, candidates.track))


COLUMNS = {f"artist_{view}": f"Their tracks by its artist, {VIEWS[view]}" for view in SEEN_AS}
FEATURE = Feature("its artist", COLUMNS, values, ("new",), source="artists")
