"""One artist has only so many of ten tracks. Tracks with no known artist are not capped."""

from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates, Limit, Rule


def limit(batch: Batch, candidates: Candidates, name: str) -> Limit:
    lists = batch.settings.lists
    cap = lists.for_you_artist_cap if name == "for_you" else lists.artist_cap
    return Limit(batch.catalogue.artist.take(candidates.track), cap)


RULE = Rule(limit=limit)
