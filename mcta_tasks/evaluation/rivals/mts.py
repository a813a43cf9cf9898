"""MTS: LDA turns labels into topics, and LSTMs predict the topics of a listener's next track."""

import os
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl

from mcta_tasks.evaluation.past import CannotRun, Past, Scorer
from mcta_tasks.settings import Settings

TOPICS = 30
LENGTHS = (30, 50, 100)
UNITS = 48
STEPS, BATCH = 400, 128


def mts(past: Past, settings: Settings) -> Scorer:
    labelled = past.tracks.filter(pl.col("labels").list.len() > 0)
    plays = past.plays.join(labelled, on="track", how="semi", maintain_order="left")
    user, track = plays["user"].to_numpy(), plays["track"].to_numpy()
    followers = np.flatnonzero(user[1:] == user[:-1]) + 1
    if not len(followers):
        raise CannotRun("It needs labels on the tracks that were played: give --tracks a file with labels.")
    keras = _keras()
    topics = np.zeros((len(past.tracks), TOPICS), dtype=np.float32)
    topics[labelled["track"].to_numpy()] = _topics(labelled["labels"])
    # Tracks with equal topics are scored as one, so that rounding cannot decide their order.
    distinct, kind = np.unique(topics.astype(float), axis=0, return_inverse=True)
    directions = distinct / np.maximum(np.linalg.norm(distinct, axis=1, keepdims=True), 1e-9)

    def before(users: np.ndarray, ends: np.ndarray, length: int) -> np.ndarray:
        """The topics of each listener's plays just before an offset, with zeros ahead of their first."""
        places = ends[:, None] + np.arange(-length, 0)
        return topics[track[places.clip(0)]] * (places >= np.searchsorted(user, users)[:, None])[..., None]

    random = np.random.default_rng(0)
    networks = {length: _lstm(keras) for length in LENGTHS}
    for length, network in networks.items():
        for ends in random.choice(followers, (min(STEPS, len(followers) // BATCH + 1), BATCH)):
            network.train_on_batch(before(user[ends], ends, length), topics[track[ends]])

    def score(users: np.ndarray) -> np.ndarray:
        ends = np.searchsorted(user, users, side="right")
        predictions = [network.predict_on_batch(before(users, ends, n)) for n, network in networks.items()]
        return (np.mean(predictions, axis=0) @ directions.T)[:, kind]

    return score


def _topics(labels: pl.Series) -> np.ndarray:
    """Equal sets of labels are one document, so that they get equal topics."""
    from sklearn.decomposition import LatentDirichletAllocation
    from sklearn.feature_extraction.text import CountVectorizer

    documents = [tuple(sorted(words)) for words in labels.to_list()]
    place = {document: i for i, document in enumerate(dict.fromkeys(documents))}
    corpus = CountVectorizer(analyzer=list).fit_transform(place)
    weights = LatentDirichletAllocation(TOPICS, random_state=0).fit_transform(corpus)
    return weights[[place[document] for document in documents]]


def _lstm(keras: ModuleType) -> Any:
    keras.utils.set_random_seed(0)
    network = keras.Sequential([keras.layers.LSTM(UNITS), keras.layers.Dense(TOPICS, activation="softmax")])
    network.compile(keras.optimizers.Adam(0.01), "categorical_crossentropy")
    return network


def _keras() -> ModuleType:
    try:
        with patch.dict(os.environ, KERAS_BACKEND="jax"):
            import keras
            import sklearn  # noqa: F401
    except ImportError:
        raise CannotRun("It needs Keras, JAX and scikit-learn: install the `rivals` extra.") from None
    return keras
