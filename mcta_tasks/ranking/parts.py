"""The parts of one candidate's score, for `mcta explain`."""

import math
from collections import defaultdict

import numpy as np

from mcta_tasks.model.arrays import Array
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.features import COLUMNS, FEATURES
from mcta_tasks.ranking.ranker import BLEND, FLOOR, blend
from mcta_tasks.ranking.sources.cascade import matches, reached

ABOUT = {name: feature.about for feature in FEATURES.values() for name in feature.columns}


def ranker_parts(kind: str, features: Array, model: str | None) -> dict[str, float]:
    """Parts that add up to the score's log odds. `features` are one candidate's, as a column."""
    terms = {
        name: weight * float(features[COLUMNS[kind].index(name), 0]) for name, weight in BLEND[kind].items()
    }
    gain, parts = float(blend(kind, features)[0]) - math.log(FLOOR), defaultdict[str, float](float)
    for name, term in terms.items():
        parts[ABOUT[name]] += gain * term / sum(terms.values()) if term else 0
    start = math.log(FLOOR)
    if model:
        import lightgbm

        *shares, bias = np.ravel(lightgbm.Booster(model_str=model).predict(features.T, pred_contrib=True))
        start += bias
        for name, share in zip(COLUMNS[kind], shares, strict=True):
            parts[ABOUT[name]] += share
    ranked = sorted(parts.items(), key=lambda part: -part[1])
    return {"any track starts at": start} | {name: value for name, value in ranked if value}


def cascade_parts(batch: Batch, track: int) -> dict[str, float]:
    """The logarithms of the paper's three factors, in a batch of one."""
    assert batch.knowledge.cascade
    merged, point = batch.knowledge.cascade.merged, reached(batch).point[reached(batch).track == track].item()
    nearest, cosine = (values[point] for values in matches(batch)[1:])
    own = slice(merged.starts[nearest], merged.starts[nearest + 1])
    return {
        "the point's faded score": float(batch.points.log_score[point]),
        "its cosine to the merged point": math.log(cosine),
        "the track's quality there": merged.log_quality[own][merged.track[own] == track].item(),
    }
