"""Rivals that only count plays."""

import numpy as np

from mcta_tasks.evaluation.past import Past, Scorer
from mcta_tasks.settings import Settings


def popular(past: Past, settings: Settings) -> Scorer:
    """The tracks with most listeners."""
    return _same_for_everyone(past.tracks["listeners"].to_numpy())


def trending(past: Past, settings: Settings) -> Scorer:
    """The tracks with most listeners lately. Nobody counts for more than one."""
    return _same_for_everyone(past.weights(settings.evaluation.trending_half_life).minimum(1).sum(axis=0))


def history(past: Past, settings: Settings) -> Scorer:
    """What the listener played most lately, then the popular tracks."""
    weights = past.weights(settings.evaluation.history_half_life)
    return lambda users: weights[users].toarray()


def _same_for_everyone(scores: np.ndarray) -> Scorer:
    row = np.asarray(scores, dtype=float).ravel()
    return lambda users: np.broadcast_to(row, (len(users), len(row)))
