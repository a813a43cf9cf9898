"""The parts of one candidate's score, for `mcta explain`."""

import math
from collections import defaultdict

import numpy as np

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.history import HISTORY
from mcta_tasks.ranking.features import AROUND_FEATURES, FEATURES, LISTENER_FEATURES
from mcta_tasks.ranking.knowledge import TRACK_FEATURES
from mcta_tasks.ranking.ranker import BLEND, FLOOR, blend
from mcta_tasks.ranking.scoring import Batch


def about(feature: str) -> str:
    if feature in (*HISTORY, "saved"):
        return "their own plays of it"
    if feature in AROUND_FEATURES or feature.startswith("together_"):
        return "tracks played together with it"
    if feature in TRACK_FEATURES:
        return "its popularity"
    if feature in LISTENER_FEATURES:
        return "their habits"
    return "its artist" if feature.startswith("artist_") else "their interest points"


def ranker_parts(kind: str, features: Array, model: str | None) -> dict[str, float]:
    """Parts that add up to the score's log odds. `features` are one candidate's, as a column."""
    terms = {
        name: weight * float(features[FEATURES[kind].index(name), 0]) for name, weight in BLEND[kind].items()
    }
    gain, parts = float(blend(kind, features)[0]) - math.log(FLOOR), defaultdict[str, float](float)
    for name, term in terms.items():
        parts[about(name)] += gain * term / sum(terms.values()) if term else 0
    start = math.log(FLOOR)
    if model:
        import lightgbm

        *shares, bias = np.ravel(lightgbm.Booster(model_str=model).predict(features.T, pred_contrib=True))
        start += bias
        for name, share in zip(FEATURES[kind], shares, strict=True):
            parts[about(name)] += share
    ranked = sorted(parts.items(), key=lambda part: -part[1])
    return {"any track starts at": start} | {name: value for name, value in ranked if value}


def cascade_parts(batch: Batch, row: int) -> dict[str, float]:
    """The logarithms of the paper's three factors."""
    point, merged = batch.candidates.via[row], batch.knowledge.merged
    nearest, cosine = (values[point - batch.points.starts[0]] for values in batch.matches[1:])
    own = slice(merged.starts[nearest], merged.starts[nearest + 1])
    return {
        "the point's faded score": float(batch.points.log_score[point]),
        "its cosine to the merged point": math.log(cosine),
        "the track's quality there": merged.log_quality[own][
            merged.track[own] == batch.candidates.track[row]
        ].item(),
    }
