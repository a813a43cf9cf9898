"""What a list may hold, and where."""

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array
from mcta_tasks.ranking import declared
from mcta_tasks.ranking.batch import Batch, once
from mcta_tasks.ranking.candidates import Candidates, Rule
from mcta_tasks.settings import Settings

RULES: dict[str, Rule] = declared(
    __name__,
    "RULE",
    "unavailable",
    "labels",
    "rejected",
    "shunned",
    "skipped",
    "heard",
    "ignored",
    "rotation",
    "artist_cap",
    "one_version",
    "one_seed",
    "one_taste",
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


def weights(batch: Batch, candidates: Candidates, name: str) -> Array:
    found = np.ones(len(candidates.track), np.float32)
    for rule in RULES.values():
        if rule.weighs:
            found *= rule.weighs(batch, candidates, name)
    return found


@once
def is_wanted(batch: Batch) -> Array:
    """Which of the listeners' own tracks `for_you` may hold."""
    rows = np.arange(len(batch.owner), dtype=np.int32)
    return ~barred(
        batch, Candidates(batch.pairs.starts, batch.owner, batch.pairs.track, rows, rows, rows), "for_you"
    )


def limits(batch: Batch, candidates: Candidates, name: str) -> tuple[Array, Array]:
    """The keys and the limits, as `spacing.arrange` takes them."""
    found = [
        limit for rule in RULES.values() if rule.limit and (limit := rule.limit(batch, candidates, name))
    ]
    keys, first = np.zeros((len(candidates.track), len(found)), np.int32), np.int32(1)
    for n, limit in enumerate(found):
        if limit.most and (highest := limit.key.max(initial=-1)) >= 0:
            keys[:, n] = (limit.key + first) * (limit.key >= 0)
            first += highest + 1
    return keys.ravel(), np.array([limit.most for limit in found], np.int64)
