"""History, neighbours and sessions, against hand calculations and slow versions."""

from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcta_tasks.model import embedding, together
from mcta_tasks.model.arrays import Ragged, owners_of, starts_of, unit
from mcta_tasks.model.history import HISTORY, history_of
from mcta_tasks.model.popularity import PARTS, TREND, add_up, tally
from mcta_tasks.model.scores import DAY, HOUR, PLAY, SKIP, Log, say_of, track_scores
from mcta_tasks.model.sequence import MANNER, SEQUENCE, sequences_of
from mcta_tasks.model.standing import days_of, standing_needed
from mcta_tasks.settings.model import Embedding, Score
from tests.model.obvious import sequence_of


def listening(*listeners, served=False):
    """Each listener is a list of (age, track, event), oldest first."""
    age, track, event = np.array([row for rows in listeners for row in rows]).T
    starts = starts_of([len(rows) for rows in listeners])
    say = say_of(np.full(len(age), served), event, age)
    log = Log(starts, track.astype(np.int32), age.copy(), event.astype(np.uint8), say)
    return track_scores(log, np.arange(3), Score())


def test_a_history_fades_each_play_and_counts_a_day_once():
    rows = [(90 * DAY, 0, SKIP), (42 * DAY, 0, PLAY), (14 * DAY, 0, PLAY), (14 * DAY - 60, 0, PLAY)]
    found = dict(zip(HISTORY, history_of(*listening(rows))[0], strict=True))
    expected = {"plays_14": 1 / 8 + 2 / 2, "days_14": 1 / 8 + 1 / 2, "skips_90": 1 / 2, "plays": 3, "days": 2}
    expected |= {"month_plays": 2, "first_age": 42, "prior_age": 42, "last_age": 14}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.002)


def test_a_listener_counts_at_most_once_for_the_trend():
    pairs, events = listening(
        [(DAY - n, 0, PLAY) for n in range(50)], [(14 * DAY, 0, PLAY)], [(DAY, 0, PLAY)]
    )
    tallies = tally(pairs, history_of(pairs, events), np.array([True, True, False]), 3) / PARTS
    listeners, plays, *_, trend, _, _, _ = tallies[0]
    assert (listeners, plays, trend) == pytest.approx((2, 51, 1.5), rel=0.002)


@pytest.mark.parametrize(("served", "expected"), [(False, [900, 0]), (True, [300, -300])])
def test_a_served_play_counts_for_a_third_and_a_served_skip_against_its_track(served, expected):
    pairs, events = listening(*([(2000 + n, 0, PLAY), (1000, 1, SKIP)] for n in range(900)), served=served)
    tallies = tally(pairs, history_of(pairs, events), np.ones(900, bool), 3) / PARTS
    assert tallies[:2, TREND] == pytest.approx(expected, abs=40)
    assert (pairs.score[::2] > 0).all()  # for the listener themselves, a play is a play


def test_chunks_tallies_add_up_to_those_of_all():
    pairs, events = listening(*([((n + 1) * DAY, n % 3, PLAY), (n + 1, 1, PLAY)] for n in range(8)))
    history, total, odd = history_of(pairs, events), np.zeros((3, 9), np.int64), np.arange(8) % 2 == 1
    for chunk in (odd, ~odd):
        add_up(total, np.arange(3)[::-1], tally(pairs, history, chunk, 3)[::-1])
    assert (total == tally(pairs, history, np.ones(8, bool), 3)).all()


def test_only_an_account_that_mostly_never_sleeps_is_screened():
    def day(ago, hours):
        return [(ago * DAY - n * 240 - 60, 0, PLAY) for n in range(15 * hours)]

    worker = [row for ago in range(9, 0, -1) for row in day(ago, 16)]
    left_on_once = day(10, 24) + worker
    hijacked = [row for ago in range(90, 40, -1) for row in day(ago, 8)] + day(2, 24)
    events = listening(worker, left_on_once, day(1, 24), hijacked)[1]
    active, around_the_clock, listeners, hours = days_of(events, 365)
    assert around_the_clock.tolist() == [False, False, True, True] and active.tolist() == [9, 10, 1, 51]
    assert listeners[:3].tolist() == [3, 3, 2] and hours[:24].tolist() == [15] * 8 + [45] * 16


def test_a_say_takes_a_week_of_days_unless_few_could_have_one():
    assert standing_needed(np.array([40] * 300 + [1] * 1000)) == 7
    assert standing_needed(np.array([3] * 100 + [1] * 20)) == 2
    assert standing_needed(np.array([1] * 500 + [30] * 10)) == 1


@given(st.integers(0, 2**32))
def test_neighbours_equal_the_obvious_ones(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(0, 25, 6)
    track = rng.integers(0, 20, sizes.sum()).astype(np.int32)
    age = np.concatenate(
        [np.sort(rng.integers(1, 20 * HOUR, n))[::-1] + rng.integers(300) * DAY for n in sizes]
    )
    user, starts = owners_of(starts_of(sizes)), starts_of(sizes)

    latest, closest = defaultdict(float), defaultdict(float)
    for a in range(len(track)):
        recency = 0.5 ** (age[a] / (365 * DAY))
        latest[track[a], user[a]] = recency
        for b in range(len(track)):
            if user[a] == user[b] and track[a] != track[b] and abs(a - b) <= 10:
                weight = recency * (1 - abs(a - b) / 20) * abs(a - b) ** -0.3 * (0.6 if b < a else 1)
                weight *= 0.4 if abs(age[a] - age[b]) > 2 * HOUR else 1
                closest[track[a], track[b], user[a]] = max(weight, closest[track[a], track[b], user[a]])
    expected = defaultdict(float)
    for (i, j, _), weight in closest.items():
        expected[i, j] += weight / (2 + sum(recency for (m, _), recency in latest.items() if m == i))

    found = together.played_together(starts, track, age.astype(np.int32), np.zeros(20))
    pairs = zip(owners_of(found.starts), found.track, strict=True)
    assert dict(zip(pairs, found.weight, strict=True)) == pytest.approx(expected, rel=1e-4)


def links_of(*rows):
    """A dict of neighbours' weights for each track."""
    track = np.array([j for row in rows for j in row], np.int32)
    weight = np.array([w for row in rows for w in row.values()], np.float32)
    return together.Neighbours(starts_of([len(row) for row in rows]), track, weight)


def test_mondays_neighbours_take_todays_numbers_and_newer_tracks_by_weight():
    today = together.renumbered(links_of({1: 4, 2: 3}, {0: 2}, {0: 1}), np.array([2, -1, 0], np.int32), 3)
    found = together.joined(today, links_of({}, {2: 6}, {1: 5}))
    assert [a.tolist() for a in found] == [a.tolist() for a in links_of({2: 1}, {2: 6}, {1: 5, 0: 3})]


def test_links_add_up_by_artist_but_for_a_tracks_own_and_the_unknown():
    links = links_of({1: 1, 2: 2, 3: 4, 4: 8}, {}, {0: 1, 3: 2}, {}, {2: 1})
    found = together.by_group(links, np.array([0, 0, 1, 1, -1], np.int32), 2)
    assert [a.tolist() for a in found] == [a.tolist() for a in links_of({1: 6}, {}, {0: 1}, {}, {1: 1})]


@given(st.lists(st.lists(st.tuples(st.integers(1, 12 * DAY), st.integers(0, 2)), min_size=1), min_size=1))
def test_the_order_of_plays_is_summed_up_as_the_obvious_version_does(listeners):
    listeners = [[(age, track, PLAY) for age, track in sorted(rows, reverse=True)] for rows in listeners]
    pairs, events = listening(*listeners)
    sequences, manners = sequences_of(pairs.starts, events)
    for user, rows in enumerate(listeners):
        expected, manner = sequence_of([(age, track) for age, track, _ in rows])
        assert dict(zip(MANNER, manners[user], strict=True)) == pytest.approx(manner, abs=1e-4)
        for row in range(*pairs.starts[user : user + 2]):
            found = dict(zip(SEQUENCE, sequences[row], strict=True))
            assert found == pytest.approx(expected[pairs.track[row]], rel=1e-3, abs=1e-6)


def test_sessions_end_at_a_pause_a_listener_and_the_longest_length():
    age = np.concatenate([[9 * HOUR, 9 * HOUR - 200, 5 * HOUR], 5 * HOUR - np.arange(2500)])
    sessions = embedding.sessions_of(np.array([0, 3, 3, 2503]), np.zeros(2503, np.int32), age)
    assert np.diff(sessions.starts).tolist() == [2, 1, 1000, 1000, 500]


@pytest.mark.parametrize("method", ["word2vec", "fasttext", "glove"])
def test_tracks_played_in_the_same_sessions_get_the_nearest_vectors(method):
    rng = np.random.default_rng(0)
    tracks = (rng.integers(0, 20, (2000, 1)) * 10 + rng.integers(0, 10, (2000, 8))).astype(np.int32).ravel()
    sessions, settings = Ragged(np.arange(2001) * 8, tracks), Embedding(method=method, size=16, passes=15)
    learnt, vectors = embedding.learn_vectors(sessions, np.bincount(tracks), settings)
    nearest = (unit(vectors) @ unit(vectors).T - 2 * np.eye(200)).argmax(axis=1)
    assert np.mean(learnt[nearest] // 10 == learnt // 10) > 0.95


def test_thinning_a_large_log_keeps_the_rare_tracks():
    tracks = np.concatenate([np.arange(300_000) % 10, np.arange(10, 110).repeat(6)]).astype(np.int32)
    sessions = Ragged(np.arange(0, len(tracks) + 1, 3), tracks)
    kept = embedding.thinned(sessions, np.arange(len(tracks) // 3), np.bincount(tracks), Embedding())
    assert kept[-200:].all() and 0 < kept[:-200].sum() < 200
