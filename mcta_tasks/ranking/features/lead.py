"""How lately the listener played the track of their own that led to a candidate."""

from mcta_tasks.model.history import FIRST_AGE, LAST_AGE
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates, Feature, Values

COLUMNS = {
    "lead_found": "How lately they found it, or 0 if none led",
    "lead_played": "How lately they last played it",
}


def values(batch: Batch, candidates: Candidates) -> Values:
    return Values(1 / (1 + batch.history[:, [FIRST_AGE, LAST_AGE]]), candidates.via)


FEATURE = Feature("the track that led to it", COLUMNS, values, ("new",))
