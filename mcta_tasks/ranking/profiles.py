"""What the API must know of a listener to go beyond their lists."""

import numpy as np

from mcta_tasks.model.arrays import Ragged, best_first, starts_of
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates
from mcta_tasks.ranking.rules import barred
from mcta_tasks.ranking.rules.shunned import shunned


def profile_of(batch: Batch) -> dict[str, Ragged]:
    """The columns of the table `profiles`."""
    starts, track, rows = batch.pairs.starts, batch.pairs.track, np.arange(len(batch.owner), dtype=np.int32)
    unwanted = barred(batch, Candidates(starts, batch.owner, track, rows, rows, rows), "for_you")
    return {
        "barred": Ragged(starts_of(unwanted)[starts], track[unwanted]),
        "shunned": Ragged(shunned(batch).starts, track[shunned(batch).values]),
        "heard": Ragged(starts, track[best_first(starts, batch.pairs.idle)]),
    }
