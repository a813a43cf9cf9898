"""Whether the listener saved a candidate."""

from mcta_tasks.model.scores import DOWNLOADED, LIKED
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates, Feature, Values


def values(batch: Batch, candidates: Candidates) -> Values:
    return Values(batch.pairs.marks & (LIKED | DOWNLOADED), candidates.pair)


FEATURE = Feature(
    "their own plays of it", {"saved": "1 if liked, and 2 more if downloaded"}, values, ("familiar",)
)
