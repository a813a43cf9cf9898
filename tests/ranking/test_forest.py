import json

import lightgbm
import numpy as np
import pytest

from mcta_tasks.ranking.features import COLUMNS
from mcta_tasks.ranking.forest import LEAVES, forest_of, predict
from mcta_tasks.ranking.ranker import Examples, fit


@pytest.mark.parametrize(("rows", "leaves"), [(30, LEAVES), (700, 3), (3000, LEAVES)])
def test_the_forest_scores_as_lightgbm_does(rows, leaves):
    rng = np.random.default_rng(rows)
    features = np.column_stack([rng.normal(size=(rows, 3)), rng.integers(0, 4, rows)]).astype(np.float32)
    played = features[:, 0] * features[:, 3] + rng.normal(size=rows) > 0.5
    options = {"objective": "binary", "num_leaves": leaves, "use_missing": False, "verbose": -1}
    booster = lightgbm.train(options | {"num_threads": 1}, lightgbm.Dataset(features, played), 20)
    forest = forest_of(booster.dump_model())
    # Values on and just above a threshold are where rounding to 32 bits could send a row the wrong way.
    edges = forest.threshold[np.isfinite(forest.threshold)]
    edges = np.concatenate([edges, np.nextafter(edges, np.float32(9))])
    features = np.vstack([features, np.tile(edges[:, None], 4)])

    found = predict(forest, np.ascontiguousarray(features.T))
    assert found == pytest.approx(booster.predict(features, raw_score=True), abs=1e-5)


def test_a_ranker_whose_tracks_are_played_three_times_as_often_gives_three_times_the_odds():
    rng, rows, lists = np.random.default_rng(0), 2000, np.ones(300)
    features = rng.random((rows, len(COLUMNS["new"])), np.float32)
    examples = Examples(features, features[:, 0] > 0.8, np.ones(rows), np.full(rows, -1.4), lists, lists)
    usual, more = (
        predict(forest_of(json.loads(fit("new", some, 20)[1])), features.T.copy())
        for some in (examples, examples._replace(hits=3 * lists))
    )
    assert usual.std() > 0.1 and np.exp(more - usual) == pytest.approx(3, rel=1e-4)
