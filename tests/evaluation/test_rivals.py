"""One contract for every rival, then what is particular to each."""

import sys
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from mcta_tasks.demo.logs import write_demo_logs
from mcta_tasks.evaluation import rivals
from mcta_tasks.evaluation.past import CannotRun, midnight
from mcta_tasks.evaluation.rivals import RIVALS, rival_lists
from mcta_tasks.evaluation.rivals.collaborative import best
from mcta_tasks.evaluation.scores import score_lists
from mcta_tasks.evaluation.split import PAIR, K, split_at
from mcta_tasks.settings import Settings
from tests.evaluation.conftest import AS_OF, UNTIL, events_and_catalogue, events_of, settings_for

EVERY_RIVAL = [pytest.param(name, marks=[pytest.mark.full] if name == "mts" else []) for name in RIVALS]
LATER = pl.col("timestamp") >= midnight(AS_OF)


def lists_of(name, events, catalogue, settings):
    split = split_at(events, catalogue, AS_OF, 14, settings)
    return rival_lists(name, replace(split, listeners=split.past.listeners), settings), split


def scores_of(name, folder, changes=None):
    settings = settings_for(folder).changed(changes or {})
    return score_lists(*lists_of(name, *events_and_catalogue(folder), settings), seconds=0)


@pytest.fixture(scope="module", params=EVERY_RIVAL)
def rival(request, demo):
    return request.param, *lists_of(request.param, *events_and_catalogue(demo), settings_for(demo))


def test_every_listener_gets_ten_distinct_tracks_that_were_played_before(rival):
    _, lists, split = rival
    for made in lists.values():
        ranks = made.unique(PAIR).group_by("user_id").agg(pl.col("rank").sort())["rank"]
        assert ranks.to_list() == [list(range(1, K + 1))] * len(split.past.listeners)
        assert set(made["track_id"]) <= set(split.past.tracks["track_id"])


def test_no_new_track_was_ever_met_by_its_listener(rival, demo):
    _, lists, _ = rival
    assert lists["new"].join(events_and_catalogue(demo)[0].filter(~LATER), on=PAIR).is_empty()


def test_neither_later_days_nor_the_order_of_rows_nor_batches_change_a_list(
    rival, demo, tmp_path, monkeypatch
):
    name, lists, _ = rival
    events, catalogue = events_and_catalogue(demo)
    strangers = events.filter(LATER).with_columns(pl.col(PAIR).str.replace("-", "-0"))
    changed = pl.concat([events.filter(~LATER), events.filter(LATER).head(50), strangers]).reverse()
    posts = pl.read_csv(demo / "posts.csv", try_parse_dates=True)
    angry = pl.when(LATER).then(pl.lit("angry")).otherwise("emotion")
    posts.with_columns(emotion=angry).write_parquet(tmp_path / "posts.parquet")
    settings = settings_for(demo).changed({"evaluation.posts": str(tmp_path / "posts.parquet")})
    monkeypatch.setattr(rivals, "BATCH_CELLS", 8000)
    again, _ = lists_of(name, changed, catalogue, settings)
    for task in lists:
        assert_frame_equal(lists[task], again[task])


def test_a_personal_rival_beats_the_popular_tracks(rival, demo):
    name, lists, split = rival
    gain = score_lists(lists, split, 0).ndcg("all", minus=scores_of("popular", demo))
    assert (gain.low > 0) == (name not in ("popular", "trending"))


@pytest.mark.parametrize("name", [name for name in RIVALS if name not in ("mts", "eue")])
def test_one_listener_with_one_track_gets_it_and_nothing_new(name):
    lists, _ = lists_of(name, *events_of(("ann", "a", -1), ("ann", "a", 0)), Settings())
    assert lists["all"].rows() == [("ann", 1, "a")] and lists["new"].is_empty()


@pytest.mark.parametrize(("name", "order"), [("popular", "abc"), ("trending", "bca"), ("history", "cab")])
def test_the_counting_rivals_match_the_hand_calculation(name, order):
    # a has 3 listeners, each weighing 1/16. b has 2, weighing 0.95 each. Ann's 9 plays of c weigh only 1.
    old = [(user, "a", -56) for user in ("ann", "bob", "cy")]
    log = events_of(*old, ("bob", "b", -1), ("cy", "b", -1), *[("ann", "c", -1)] * 9, ("ann", "c", 0))
    lists, _ = lists_of(name, *log, Settings())
    assert "".join(lists["all"].filter(user_id="ann")["track_id"]) == order


@pytest.mark.parametrize(("cap", "order"), [(3, "abxcy"), (0, "abcdxy")])
def test_a_rival_has_the_artist_cap_of_our_list(cap, order):
    plays = [("ann", track, -1 - age) for age, track in enumerate("abcdxy")]
    catalogue = pl.DataFrame({"track_id": list("abcdxy"), "artist": list("AAAAXY"), "labels": None})
    settings = Settings().changed({"lists.for_you_artist_cap": cap})
    lists, _ = lists_of("history", events_of(*plays, ("ann", "a", 0))[0], catalogue, settings)
    assert "".join(lists["all"]["track_id"]) == order


def test_a_rivals_setting_is_tuned_for_the_task_unless_it_is_given():
    given = Settings().changed({"evaluation.history_half_life": 14}).evaluation
    assert (
        Settings().evaluation.tuned_for("day").history_half_life
        < given.tuned_for("day").history_half_life
        == 14
    )


@given(st.lists(st.sampled_from([-np.inf, -1, 0, 0.5, 2]), min_size=1), st.integers(1, 12))
def test_the_best_places_are_those_of_a_full_sort(scores, count):
    expected = sorted((i for i, score in enumerate(scores) if score > -np.inf), key=lambda i: -scores[i])
    assert best(np.array(scores, dtype=float), count).tolist() == expected[:count]


@pytest.mark.parametrize("column", ["emotion", pytest.param("text", marks=pytest.mark.full)])
def test_eue_finds_the_planted_link_between_mood_and_music(tmp_path, column):
    write_demo_logs(tmp_path, UNTIL)
    posts = pl.read_csv(tmp_path / "posts.csv").select("user_id", "timestamp", column)
    posts.write_csv(tmp_path / "posts.csv")
    posts.with_columns(pl.col(column).shuffle(0)).write_csv(tmp_path / "shuffled.csv")
    shuffled = scores_of("eue", tmp_path, {"evaluation.posts": str(tmp_path / "shuffled.csv")})
    assert scores_of("eue", tmp_path).ndcg("all", minus=shuffled).low > 0


@pytest.mark.parametrize(
    ("name", "module", "need"), [("mts", "keras", "Keras"), ("eue", "vaderSentiment.vaderSentiment", "vader")]
)
def test_a_missing_extra_is_named(demo, tmp_path, monkeypatch, name, module, need):
    pl.read_csv(demo / "posts.csv").drop("emotion").write_csv(tmp_path / "texts.csv")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(CannotRun, match=f"{need}.*`rivals` extra"):
        scores_of(name, demo, {"evaluation.posts": str(tmp_path / "texts.csv")})


@pytest.mark.parametrize(("name", "need"), [("mts", "--tracks"), ("eue", "--posts")])
def test_a_missing_input_is_named(name, need):
    with pytest.raises(CannotRun, match=need):
        lists_of(name, *events_of(("ann", "a", -2), ("ann", "b", -1), ("ann", "a", 0)), Settings())


@pytest.mark.parametrize(("days_before", "served"), [(1, ["ann"]), (0, None)])
def test_eue_serves_only_listeners_who_posted_before_the_date(tmp_path, days_before, served):
    log = events_of(("ann", "a", -1), ("bob", "a", -1), ("ann", "a", 0))
    (tmp_path / "posts.csv").write_text(
        f"user_id,timestamp,emotion\nann,{AS_OF - timedelta(days_before)}T00:00:00Z,sad"
    )
    settings = Settings().changed({"evaluation.posts": "posts.csv"})
    if served:
        assert lists_of("eue", *log, settings)[0]["all"]["user_id"].to_list() == served
    else:
        with pytest.raises(CannotRun, match="before a play"):
            lists_of("eue", *log, settings)
