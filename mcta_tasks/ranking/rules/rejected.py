"""No list has a track that the listener unliked or disliked."""

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.scores import REJECTED
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates, Rule, of_own


def bars(batch: Batch, candidates: Candidates, name: str) -> Array | bool:
    return batch.settings.lists.drop_rejected and of_own(batch.pairs.marks & REJECTED > 0, candidates)


RULE = Rule(bars=bars)
