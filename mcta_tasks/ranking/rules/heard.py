"""The lists of new music have no track that the listener has touched."""

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.scores import IN_WINDOW
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import OF_OWN_MUSIC, Candidates, Rule, of_own


def bars(batch: Batch, candidates: Candidates, name: str) -> Array | bool:
    ever = batch.settings.lists.discover_unplayed_ever
    return name not in OF_OWN_MUSIC and of_own((batch.pairs.marks & IN_WINDOW > 0) | ever, candidates)


RULE = Rule(bars=bars)
