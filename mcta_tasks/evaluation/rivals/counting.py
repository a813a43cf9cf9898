"""Rivals that only count plays."""

import numpy as np
import polars as pl

from mcta_tasks.evaluation.past import Past, Scorer
from mcta_tasks.model import counting
from mcta_tasks.settings import Settings


def popular(past: Past, settings: Settings) -> Scorer:
    """The tracks with most listeners."""
    return _same_for_everyone(past, counting.popular(past.plays))


def trending(past: Past, settings: Settings) -> Scorer:
    """The tracks with most listeners lately. Nobody counts for more than one."""
    return _same_for_everyone(past, counting.trending(past.faded(settings.evaluation.trending_half_life)))


def history(past: Past, settings: Settings) -> Scorer:
    """What the listener played most lately, then the popular tracks."""
    weights = past.weights(settings.evaluation.history_half_life)
    return lambda users: weights[users].toarray()


def _same_for_everyone(past: Past, weights: pl.DataFrame) -> Scorer:
    row = np.bincount(weights["track"], weights["weight"], len(past.tracks))
    return lambda users: np.broadcast_to(row, (len(users), len(row)))
