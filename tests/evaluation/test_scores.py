from datetime import timedelta

import polars as pl
import pytest

from mcta_tasks.errors import MctaError
from mcta_tasks.evaluation.scores import score_lists
from mcta_tasks.evaluation.shared_labels import shared_labels
from mcta_tasks.evaluation.split import split_artists, split_at
from mcta_tasks.settings import Settings
from tests.evaluation.conftest import AS_OF, events_of


def split_of(*rows, as_of=AS_OF, **evaluation):
    settings = Settings().changed({f"evaluation.{name}": value for name, value in evaluation.items()})
    return split_at(*events_of(*rows), as_of, settings.evaluation.days, settings)


def scored(split, **tracks):
    rows = [(user, rank, track) for user in tracks for rank, track in enumerate(tracks[user], 1)]
    lists = pl.DataFrame(rows, ["user_id", "rank", "track_id"], orient="row")
    return score_lists(dict.fromkeys(split.later, lists), split, seconds=1)


def test_later_tracks_are_the_hits_from_midnight_of_the_date_until_the_days_end():
    later = [
        ("b", 0),
        ("c", 1, "like"),
        ("d", 1, "download"),
        ("e", 1, "skip"),
        ("f", 1, "dislike"),
        ("g", 14),
    ]
    split = split_of(("ann", "a", -1), *(("ann", *event) for event in later), ("newcomer", "a", 1))
    assert sorted(split.later["all"].rows()) == [("ann", "b"), ("ann", "c"), ("ann", "d")]


def test_a_track_that_was_skipped_or_played_before_the_window_is_not_new():
    past = [("ann", "a", -1), ("ann", "old", -400), ("ann", "skipped", -1, "skip")]
    split = split_of(*past, *(("ann", track, 1) for track in ("a", "old", "skipped", "b")))
    assert split.later["new"].rows() == [("ann", "b")]


def test_a_list_for_new_tracks_closes_up_over_known_ones_and_unknowable_tracks_are_misses():
    split = split_of(("ann", "a", -1), ("bob", "b", -1), ("ann", "b", 1), ("ann", "unreleased", 1))
    scores = scored(split, ann="ab")
    assert scores.curve("new").row(0) == pytest.approx(("new", 1, 1, 1, 1 / 2, 2 / 3, 1 / 2))
    assert scores.curve("all")["precision"].to_list()[:2] == [0, 1 / 2]


def test_a_new_artist_is_one_of_whom_no_track_was_met_before():
    events, _ = events_of(("ann", "a", -1), *(("ann", track, 1) for track in "bcde"))
    catalogue = pl.DataFrame(
        {"track_id": list("abcde"), "artist": ["X", "X", "Y", "Y", None], "labels": None}
    )
    split = split_artists(events, catalogue, AS_OF, Settings())
    assert split.later["new_artists"].rows() == [("ann", "Y")]
    assert scored(split, ann="XY").mean("new_artists") == 1


def test_a_task_with_no_later_track_is_left_out():
    assert scored(split_of(("ann", "a", -1), ("ann", "a", 1)), ann="a").tasks == ["all"]


def test_each_date_counts_the_same_and_differences_are_paired():
    log = [("ann", "a", -9), ("bob", "b", -9), ("ann", "a", -3), ("ann", "a", 0), ("bob", "b", 0)]
    first, second = (split_of(*log, as_of=AS_OF - timedelta(back), days=3) for back in (3, 0))
    ours = scored(first, ann="a") + scored(second, ann="a", bob="x")
    theirs = scored(first, ann="x") + scored(second, ann="x", bob="x")
    assert ours.mean("all") == ours.curve("all")["ndcg"][-1] == (1 + 1 / 2) / 2
    assert ours.ndcg("all", minus=theirs) == (3 / 4, 0, 1)
    assert ours.ndcg("all", minus=ours) == (0, 0, 0)


def test_light_and_heavy_listeners_popularity_and_artists_match_the_hand_calculation():
    events, _ = events_of(
        *(("ann", t, -1) for t in "abc"), ("bob", "a", -1), ("ann", "a", 1), ("bob", "z", 1)
    )
    catalogue = pl.DataFrame({"track_id": ["a", "b"], "artist": "Otters", "labels": None})
    scores = scored(split_at(events, catalogue, AS_OF, 14, Settings()), ann="abc", bob="a")
    assert (scores.mean("all", heavy=True), scores.mean("all", heavy=False)) == (1, 0)
    assert scores.mean("all", "popularity") == pytest.approx((2 / 3 + 1) / 2)
    assert scores.mean("all", "artists") == (2 + 1) / 2


def test_above_the_limit_the_same_sample_is_scored_and_everyone_is_learnt_from():
    log = [(f"user{n}", "a", day) for n in range(30) for day in (-1, 1)]
    split, again = split_of(*log, max_listeners=5), split_of(*reversed(log), max_listeners=5)
    assert (len(split.later["all"]), split.eligible, len(split.past.plays)) == (5, 30, 30)
    assert split.listeners.equals(again.listeners)


def test_a_date_with_nothing_to_score_says_which_days_the_logs_hold():
    with pytest.raises(MctaError, match="The logs run from 2026-05-16 to 2026-05-17"):
        split_of(("ann", "a", -2), ("ann", "a", -1))


def test_shared_labels_are_counted_among_labelled_artists_against_chance():
    labels = [["folk"], ["folk", "live"], ["jazz"], ["jazz"], []]
    catalogue = pl.DataFrame({"artist": list("abcde"), "labels": labels})
    similar = pl.DataFrame(
        {"artist": list("abcdae"), "neighbour": list("badaca"), "rank": [1, 1, 1, 1, 4, 1]}
    )
    assert shared_labels(similar, catalogue) == pytest.approx((4, 3 / 4, 1 / 3), abs=0.01)
    assert shared_labels(similar, catalogue.clear()) is None
