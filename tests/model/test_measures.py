from math import log2

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcta_tasks.model.measures import bootstrap_interval, coverage, per_listener


def lists(**tracks):
    rows = [(user, rank, track) for user in tracks for rank, track in enumerate(tracks[user], 1)]
    return pl.DataFrame(rows, {"user_id": pl.String, "rank": pl.UInt16, "track_id": pl.String}, orient="row")


def measured(offered, later, k):
    rows = per_listener(lists(**offered), lists(**later).drop("rank"), k).rows()
    return {user: pytest.approx(tuple(values)) for user, *values in rows}


def test_two_hits_of_three_in_a_list_of_four_match_the_hand_calculation():
    ndcg = (1 + 1 / 2) / (1 + 0.63092975 + 1 / 2)
    assert measured({"ann": "abcde"}, {"ann": "ace"}, 4) == {"ann": (ndcg, 2 / 4, 2 / 3, 4 / 7)}


def test_a_list_of_hits_is_perfect_even_if_more_tracks_were_played():
    assert measured({"ann": "ab"}, {"ann": "abcd"}, 2) == {"ann": (1, 1, 1 / 2, 2 / 3)}


def test_a_listener_with_no_list_scores_zero_and_one_with_no_later_track_is_not_scored():
    assert measured({"ann": "ab"}, {"bob": "a"}, 2) == {"bob": (0, 0, 0, 0)}


def test_a_track_counts_once_however_often_it_is_offered_or_played():
    assert measured({"ann": "aa"}, {"ann": "aaa"}, 2) == {"ann": (1, 1 / 2, 1, 2 / 3)}


TRACKS = st.lists(st.sampled_from("abcdefgh"), unique=True)
BY_LISTENER = st.dictionaries(st.sampled_from(["ann", "bob", "cy"]), TRACKS)


@given(BY_LISTENER, BY_LISTENER, st.integers(1, 10))
def test_the_measures_equal_their_definitions(offered, later, k):
    expected = {}
    for user, wanted in later.items():
        if wanted:
            places = [i for i, track in enumerate(offered.get(user, [])[:k]) if track in wanted]
            ideal = sum(1 / log2(i + 2) for i in range(min(k, len(wanted))))
            precision, recall = len(places) / k, len(places) / len(wanted)
            f1 = 2 * precision * recall / (precision + recall) if places else 0
            expected[user] = (sum(1 / log2(i + 2) for i in places) / ideal, precision, recall, f1)
    assert measured(offered, later, k) == expected


def test_coverage_counts_the_distinct_tracks_in_the_top_k():
    assert coverage(lists(ann="abx", bob="bcy"), tracks_in_window=12, k=2) == 3 / 12


def test_the_interval_of_400_coin_tosses_is_1_96_standard_errors_wide_on_each_side():
    assert bootstrap_interval(np.arange(400) % 2) == pytest.approx((0.451, 0.549), abs=0.005)


def test_the_interval_follows_the_weights():
    low, high = bootstrap_interval(np.arange(400) % 2, weights=1 + 8 * (np.arange(400) % 2))
    assert 0.87 < low < 0.9 < high < 0.93
