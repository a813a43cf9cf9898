"""What the API must know of a listener to go beyond their lists."""

from mcta_tasks.model.arrays import Ragged, best_first, starts_where
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.rules import is_wanted
from mcta_tasks.ranking.rules.shunned import shunned


def profile_of(batch: Batch) -> dict[str, Ragged]:
    """The columns of the table `profiles`."""
    starts, track = batch.pairs.starts, batch.pairs.track
    unwanted = ~(is_wanted(batch) & batch.catalogue.allowed[track])
    return {
        "barred": Ragged(starts_where(starts, unwanted), track[unwanted]),
        "shunned": Ragged(shunned(batch).starts, track[shunned(batch).values]),
        "heard": Ragged(starts, track[best_first(starts, -batch.pairs.idle)]),
    }
