"""Rivals that learn from what other listeners play."""

import warnings
from collections.abc import Callable

import numpy as np
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import CosineRecommender
from implicit.utils import ParameterWarning
from scipy.sparse import csr_matrix
from scipy.sparse.linalg import norm
from threadpoolctl import threadpool_limits

from mcta_tasks.evaluation.past import Past, Scorer
from mcta_tasks.settings import Settings

SIMILAR_LISTENERS = 20
CF_SEED_TRACKS = 200
CF_SIMILAR_TRACKS = 100


def als(past: Past, settings: Settings) -> Scorer:
    """Matrix factorisation for implicit feedback, trusting recent plays most."""
    tuned = settings.evaluation
    confidence = past.weights(tuned.als_half_life).astype(np.float32)
    confidence.data = 1 + tuned.als_confidence * np.log1p(confidence.data)
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(
            tuned.als_factors, tuned.als_regularisation, use_gpu=False, random_state=0
        )
        model.fit(confidence, show_progress=False)
    return lambda users: model.user_factors[users] @ model.item_factors.T


def item_knn(past: Past, settings: Settings) -> Scorer:
    """The tracks most like the listener's recent ones."""
    tuned = settings.evaluation
    similar = _similar_tracks(past.counts.sign(), tuned.item_knn_neighbours)
    own = past.weights(tuned.item_knn_half_life).log1p()
    return lambda users: (own[users] @ similar).toarray()


def cf(past: Past, settings: Settings) -> Scorer:
    """Find similar listeners, then the tracks most like their favourites."""
    plays = past.counts.log1p()
    neighbours = similar_listeners(plays, with_self=False)
    similar = _similar_tracks(plays, CF_SIMILAR_TRACKS)
    return lambda users: (_highest((neighbours(users) @ plays).toarray(), CF_SEED_TRACKS) @ similar).toarray()


def similar_listeners(plays: csr_matrix, with_self: bool) -> Callable[[np.ndarray], csr_matrix]:
    """For some listeners, a row each with the cosines of their nearest listeners."""
    unit = plays.multiply(1 / np.maximum(norm(plays, axis=1), 1e-9)[:, None]).tocsr()
    by_track = unit.T.tocsr()

    def nearest(users: np.ndarray) -> csr_matrix:
        cosines = (unit[users] @ by_track).toarray()
        cosines[np.arange(len(users)), users] *= with_self
        return _highest(cosines, SIMILAR_LISTENERS)

    return nearest


def best(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest scores above -inf, best first, and the earlier of equals first."""
    count = min(count, len(scores))
    places = np.flatnonzero((scores >= np.partition(scores, -count)[-count]) & (scores > -np.inf))
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def _highest(scores: np.ndarray, count: int) -> csr_matrix:
    columns = np.array([best(row, count) for row in scores])
    rows = np.arange(len(scores)).repeat(columns.shape[1])
    return csr_matrix((scores[rows, columns.ravel()], (rows, columns.ravel())), shape=scores.shape)


def _similar_tracks(plays: csr_matrix, count: int) -> csr_matrix:
    model = CosineRecommender(K=count)
    # The library hands itself a matrix in the wrong format, then warns of it.
    with warnings.catch_warnings(action="ignore", category=ParameterWarning):
        model.fit(plays, show_progress=False)
    return model.similarity
