import json

import pytest


@pytest.mark.full
def test_the_lists_beat_their_floors_and_their_rivals_on_the_public_log(shared_data, mcta):
    data, models = shared_data / "lastfm-1k", "default,mcta_paper,history,trending"
    options = (
        "--tracks",
        data / "tracks.csv",
        "--as-of",
        "2007-09-15",
        "--models",
        models,
        "--json",
        "--set=lists.rest_after=0",
        "--set=lists.new_artists=0",
        "--ablate",
        "ranker.method=blend",
    )
    rows = json.loads(mcta("evaluate", data / "logs", *options).stdout)
    ndcg = {(row["model"], row["task"]): row["ndcg"] for row in rows if row["k"] == 10}

    assert ndcg["default", "all"] > ndcg["history", "all"]
    assert ndcg["default", "new"] > max(0.05, ndcg["trending", "new"])
    assert all(ndcg["default", task] > ndcg["default ranker.method=blend", task] for task in ("all", "new"))
    assert ndcg["default", "new_artists"] > 1.5 * ndcg["trending", "new_artists"]
    assert ndcg["default", "next"] > 0.4
    assert ndcg["mcta_paper", "all"] >= 0.15 and ndcg["mcta_paper", "new"] >= 0.016
