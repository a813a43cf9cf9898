"""Two rankers, for familiar and for new tracks. Both give the chance of a play, so `for_you` can mix them."""

import json
from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array
from mcta_tasks.ranking.features import FEATURES
from mcta_tasks.ranking.forest import LEAVES, Forest, forest_of, predict

FEWEST_LISTENERS = 100
# The blend that stands in for a ranker: the logarithm of a weighted sum of features.
BLEND = {
    "familiar": {
        "days_fast": 0.1,
        "days_slow": 0.03,
        "together_medium": 0.5,
        "cascade": 0.005,
        "trend": 0.001,
    },
    "new": {
        "together_medium": 0.3,
        "together_slow": 0.3,
        "artist_medium": 0.003,
        "cascade": 0.003,
        "trend": 0.001,
    },
}


class Examples(NamedTuple):
    features: Array
    """A row for each candidate, by listener."""
    played: Array
    sizes: Array
    """Candidates of each listener."""


class Ranker(NamedTuple):
    """log odds = base + slope · the forest's score."""

    forest: Forest
    slope: float
    base: float


def fit(kind: str, examples: Examples, trees: int) -> tuple[str, float, float]:
    """The model as text, with the slope and base that turn its scores into log odds."""
    import lightgbm

    options = {
        "objective": "binary",
        "num_leaves": LEAVES,
        "learning_rate": 0.08,
        "min_data_in_leaf": 100,
        "max_bin": 63,
    }
    options |= {
        "use_missing": False,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "verbose": -1,
    }
    data = lightgbm.Dataset(examples.features, examples.played, feature_name=list(FEATURES[kind]))
    booster = lightgbm.train(options, data, trees)
    return json.dumps(booster.dump_model()), 1.0, 0.0


def ranker_of(model: str, slope: float, base: float) -> Ranker:
    return Ranker(forest_of(json.loads(model)), slope, base)


def chance_of(kind: str, ranker: Ranker | None, features: Array) -> Array:
    if ranker:
        odds = np.exp(np.float32(ranker.base) + np.float32(ranker.slope) * predict(ranker.forest, features))
    else:
        odds = np.sum(
            [weight * features[FEATURES[kind].index(name)] for name, weight in BLEND[kind].items()], axis=0
        )
    return odds / (1 + odds)
