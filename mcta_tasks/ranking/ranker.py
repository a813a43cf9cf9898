"""Two rankers, for familiar and for new tracks. Both score from 0 to 1, and `for_you` mixes them.

Each learns corrections to a fixed blend, so with little data it stays close to the blend, and with too
little the blend serves alone.
"""

import json
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array, best_first, owners_of, starts_of
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Proposal
from mcta_tasks.ranking.features import COLUMNS, features_of
from mcta_tasks.ranking.forest import LEAVES, Forest, forest_of, predict
from mcta_tasks.ranking.placing import Ranked
from mcta_tasks.ranking.sources import candidates_of, unite
from mcta_tasks.ranking.sources.cascade import reach

FEWEST_LISTENERS = 100
# The blend's odds of a play are a weighted sum of features.
FLOOR = 1e-4
BLEND = {
    "familiar": {"days_14": 0.05, "days_90": 0.02, "plays_14": 0.02, "around_days_14": 0.02, "saved": 0.01},
    # Trees cannot foresee a release that everyone rushes to, if they have seen none. `arrivals` can.
    "new": {
        "together_overall": 0.5,
        "arrivals": 0.1,
        "artist_played_14": 0.002,
        "cascade": 0.0005,
        "release": 0.05,
    },
}
BOOSTING = {
    "objective": "binary",
    "num_leaves": LEAVES,
    "learning_rate": 0.1,
    "min_data_in_leaf": 300,
    "lambda_l2": 50,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


class Examples(NamedTuple):
    features: Array
    """A row for each candidate, by listener."""
    played: Array
    sizes: Array
    """Candidates of each listener."""


def rank(batch: Batch, rankers: Mapping[str, Forest]) -> Ranked:
    if batch.settings.ranker.method == "cascade":
        return _by_the_paper(batch)
    candidates = candidates_of(batch)
    scores = np.empty(len(candidates.track), np.float32)
    for kind, (rows, features) in features_of(batch, candidates).items():
        scores[rows] = score_of(kind, rankers.get(kind), features)
    return Ranked(np.arange(batch.size), candidates, scores, best_first(candidates.starts, scores))


def _by_the_paper(batch: Batch) -> Ranked:
    """The score itself can underflow, so it is shown as a share of the listener's best."""
    lists = batch.settings.lists
    starts, track, log_score, point = reach(
        batch, lists.length * (3 if lists.artist_cap or lists.for_you_artist_cap else 1)
    )
    candidates = unite(batch, {"cascade": Proposal(owners_of(starts), track, point)})
    shares = np.exp(log_score - log_score[starts[candidates.user]]).astype(np.float32)
    return Ranked(np.arange(batch.size), candidates, shares, np.arange(len(track)))


def forests_of(rankers: pl.DataFrame) -> dict[str, Forest]:
    return {name: forest_of(json.loads(trees)) for name, _, trees in rankers.rows()}


def blend(kind: str, features: Array) -> Array:
    """Log odds, from features with a row for each feature."""
    column = dict(zip(COLUMNS[kind], features, strict=True))
    odds = np.full(features.shape[1], FLOOR, np.float32)
    for name, weight in BLEND[kind].items():
        odds += np.float32(weight) * column[name]
    if kind == "familiar":
        odds *= (column["plays_90"] + 1) / (column["plays_90"] + 1 + column["skips_90"])
    return np.log(odds)


def score_of(kind: str, forest: Forest | None, features: Array) -> Array:
    log_odds = blend(kind, features) + (predict(forest, features) if forest else 0)
    return 1 / (1 + np.exp(-log_odds))


def fit(kind: str, examples: Examples, trees: int) -> tuple[str, str] | None:
    """LightGBM's model as its own text and as JSON, unless there is too little to learn from."""
    features, played, sizes = examples
    firsts, start = starts_of(sizes)[:-1], blend(kind, features.T)
    hits = np.add.reduceat(played, firsts, dtype=np.int64) if len(sizes) else sizes
    if np.count_nonzero(hits) < FEWEST_LISTENERS:
        return None
    import lightgbm

    # Each listener starts from their own rate of hits, so the trees learn only the order within a list.
    level = np.log((hits + 0.5) / (sizes - hits + 0.5) / (np.add.reduceat(np.exp(start), firsts) / sizes))
    weight, useful = np.repeat((np.maximum(hits, 2) / 10) ** -0.3, sizes), np.repeat(hits > 0, sizes)
    data = lightgbm.Dataset(
        features[useful],
        played[useful],
        weight=weight[useful],
        init_score=(start + np.repeat(level, sizes))[useful],
        feature_name=COLUMNS[kind],
    )
    # People skip most what they play most, but a skip must never count for a track.
    directions = [-1 if name == "skips_90" else 0 for name in COLUMNS[kind]]
    booster = lightgbm.train(BOOSTING | {"monotone_constraints": directions}, data, trees)
    return booster.model_to_string(), json.dumps(booster.dump_model())
