"""Two rankers, for familiar and for new tracks. Both score from 0 to 1, and `for_you` mixes them.

Each learns corrections to a fixed blend, so with little data it stays close to the blend, and with too
little the blend serves alone.
"""

import json
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array, best_first
from mcta_tasks.model.sampling import stir
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.features import COLUMNS, features_of
from mcta_tasks.ranking.forest import LEAVES, Forest, forest_of, predict
from mcta_tasks.ranking.placing import Ranked
from mcta_tasks.ranking.sources import candidates_of, cascade, unite

FEWEST_LISTS = 200
# The blend's odds of a play are a weighted sum of features.
FLOOR = 1e-4
BLEND = {
    "familiar": {"lately_100": 0.02, "visits_3": 0.02, "days_30": 0.008, "after_last": 0.03, "saved": 0.005},
    # Trees cannot foresee a release that everyone rushes to, if they have seen none. `arrivals` can.
    "new": {
        "together_overall": 0.2,
        "around_found": 0.003,
        "arrivals": 0.05,
        "artist_played_14": 0.001,
        "likely": 0.001,
        "release": 0.02,
    },
}
# Of the candidates that were not played, one in so many is an example.
THINNING = 8
BOOSTING = {
    "objective": "binary",
    "num_leaves": LEAVES,
    "learning_rate": 0.1,
    "min_data_in_leaf": 150,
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
    weight: Array
    start: Array
    """The log odds that the trees correct."""
    hits: Array
    """For each list, even one that gave no example."""
    foreseen: Array
    """The hits that the blend expected of it."""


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
    starts, track, log_score, _ = cascade.reached(batch)
    candidates = unite(batch, {"cascade": cascade.propose(batch)})[0]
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
    return expit(blend(kind, features) + (predict(forest, features) if forest else 0))


def expit(log_odds: Array) -> Array:
    return 1 / (1 + np.exp(-log_odds))


def examples_of(batch: Batch, users: Array, hits: Array) -> Iterator[tuple[str, Examples]]:
    """`hits` has what was then played: a listener's number in `users`, and the track, in one number."""
    candidates = candidates_of(batch)
    key = users[candidates.user] << 32 | candidates.track
    all_played = hits[np.searchsorted(hits[:-1], key)] == key
    for kind, (rows, features) in features_of(batch, candidates).items():
        user, played, start = candidates.user[rows], all_played[rows], blend(kind, features)
        found, size, odds = (
            np.bincount(user, values, batch.size) for values in (played, None, np.exp(start))
        )
        # Each listener starts from their own rate of hits, so the trees learn only the order within a list.
        level = np.log((found + 0.5) / (size - found + 0.5) * size.clip(1) / (odds + 1e-9))
        kept = (found[user] > 0) & (played | (stir(key[rows] + len(hits)) % THINNING == 0))
        weight = (np.maximum(found, 2)[user] / 10) ** -0.6 * np.where(played, 1, THINNING)
        yield (
            kind,
            Examples(
                features.T[kept],
                played[kept],
                weight[kept],
                (start + level[user])[kept],
                found,
                odds,
            ),
        )


def fit(kind: str, examples: Examples, trees: int) -> tuple[str, str] | None:
    """LightGBM's model as its own text and as JSON, unless there is too little to learn from."""
    features, played, weight, start, hits, foreseen = examples
    if np.count_nonzero(hits) < FEWEST_LISTS:
        return None
    import lightgbm

    data = lightgbm.Dataset(features, played, weight=weight, init_score=start, feature_name=COLUMNS[kind])
    # People skip most what they play most, but a skip must never count for a track.
    directions = [-1 if name == "skips_90" else 0 for name in COLUMNS[kind]]
    booster = lightgbm.train(BOOSTING | {"monotone_constraints": directions}, data, trees)
    # The first tree carries the rate of all hits, so that `for_you` can weigh one ranker against the other.
    level = math.log(hits.sum() / foreseen.sum())
    for leaf in range(booster.dump_model(1)["tree_info"][0]["num_leaves"]):
        booster.set_leaf_output(0, leaf, booster.get_leaf_output(0, leaf) + level)
    return booster.model_to_string(), json.dumps(booster.dump_model())
