"""No list has a track whose skips cancel all the listener's plays of it, unless they saved it."""

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.history import SKIPS_90
from mcta_tasks.ranking.batch import Batch, once
from mcta_tasks.ranking.candidates import Candidates, Rule, of_own


def bars(batch: Batch, candidates: Candidates, name: str) -> Array | bool:
    return batch.settings.score.skip > 0 and of_own(_cancelled(batch), candidates)


@once
def _cancelled(batch: Batch) -> Array:
    return (batch.pairs.score == 0) & (batch.history[:, SKIPS_90] > 0)


RULE = Rule(bars=bars)
