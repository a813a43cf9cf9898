"""What a list may hold, and where."""

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array
from mcta_tasks.ranking import declared
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates, Limit, Rule
from mcta_tasks.settings import Settings

RULES: dict[str, Rule] = declared(
    __name__,
    "RULE",
    "unavailable",
    "rejected",
    "skipped",
    "heard",
    "artist_cap",
)


def allowed_tracks(chart: pl.DataFrame, settings: Settings) -> Array:
    allowed = np.ones(len(chart), bool)
    for rule in RULES.values():
        if rule.allows:
            allowed &= rule.allows(chart, settings)
    return allowed


def barred(batch: Batch, candidates: Candidates, name: str) -> Array:
    found = np.zeros(len(candidates.track), bool)
    for rule in RULES.values():
        if rule.bars:
            found |= rule.bars(batch, candidates, name)
    return found


def limits(batch: Batch, candidates: Candidates, name: str) -> list[Limit]:
    found = (rule.limit(batch, candidates, name) for rule in RULES.values() if rule.limit)
    return [limit for limit in found if limit and limit.most]
