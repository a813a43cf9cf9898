"""One of the listener's tastes has only so many of ten tracks, if they have another."""

from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates, Limit, Rule
from mcta_tasks.ranking.rules.one_seed import if_there_are_others

MOST = 9


def limit(batch: Batch, candidates: Candidates, name: str) -> Limit | None:
    if name in ("mix", "new_releases") or batch.settings.ranker.method == "cascade":
        return None
    return Limit(if_there_are_others(batch.taste_of, candidates.starts, candidates.via), MOST)


RULE = Rule(limit=limit)
