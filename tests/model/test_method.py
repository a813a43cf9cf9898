import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcta_tasks.model import cascade, merging
from mcta_tasks.model.arrays import has_vector, owners_of, starts_of
from mcta_tasks.model.points import fade_rate, find_points, log_point_score
from mcta_tasks.model.scores import DAY, ENGAGED, Log, in_order, pair_rows, track_scores
from mcta_tasks.model.similarity import similar_tracks
from mcta_tasks.settings.model import Cluster, Merge, Score
from mcta_tasks.tables import Event
from tests.model import obvious

TRACKS = 90
seeds = st.integers(0, 2**32)


def random_log(rng, users):
    """Each listener's (age, event, track), with ties in time and events from before the window."""
    chances = [0.66, 0.06, 0.06, 0.04, 0.08, 0.05, 0.05]
    return [
        {
            (int(rng.integers(1, 42)) * 10 * DAY, str(rng.choice(obvious.ORDER, p=chances)), int(track))
            for track in rng.choice(rng.choice(TRACKS, 30), rng.integers(1, 60))
        }
        for _ in range(users)
    ]


def fast_scores(log, rng, skip=0):
    rows = [(user, track, age, Event[kind]) for user, events in enumerate(log) for age, kind, track in events]
    rows = rng.permutation(rows + rows[:5])  # shuffled, and some delivered twice
    # Some listeners' events come in time order, with only their ties shuffled.
    user, track, age, event = rows[np.lexsort((-rows[:, 2] * (rows[:, 0] % 2), rows[:, 0]))].T
    order = in_order(starts_of(np.bincount(user)), track, -1000 * age, event, np.zeros(len(user), np.uint16))
    starts = starts_of(np.bincount(user[order]))
    columns = track[order].astype(np.int32), age[order], event[order].astype(np.uint8)
    return track_scores(
        Log(starts, *columns, np.ones(starts[-1], np.int8)), np.arange(TRACKS), Score(skip=skip)
    )[0]


@given(seeds, st.sampled_from([0, Score().skip]))
def test_track_scores_equal_the_obvious_ones(seed, skip):
    rng = np.random.default_rng(seed)
    log = random_log(rng, 5)
    pairs = fast_scores(log, rng, skip)
    expected = [obvious.track_scores(events, skip=skip) for events in log]
    assert np.diff(pairs.starts).tolist() == [len(scores) for scores in expected]
    for user, track, score, idle, marks in zip(owners_of(pairs.starts), *pairs[1:5], strict=True):
        found = {"score": score, "idle": idle, "engaged": bool(marks & ENGAGED)}
        assert found == pytest.approx(expected[user][track], abs=1e-6)


@settings(max_examples=40)
@given(
    seeds,
    st.sampled_from(["mix", "cosine", "pearson"]),
    st.sampled_from([0.75, 0.86]),
    st.sampled_from(["every", "uncovered"]),
)
def test_points_merging_and_recommending_equal_the_obvious_ones(seed, similarity, threshold, starters):
    rng = np.random.default_rng(seed)
    log = random_log(rng, 25)
    genres = rng.normal(size=(8, 13))
    vectors = (genres[rng.integers(8, size=TRACKS)] + 0.4 * rng.normal(size=(TRACKS, 13))).astype(np.float32)
    vectors[rng.random(TRACKS) < 0.1] = 0
    scores = dict(enumerate(map(obvious.track_scores, log)))
    fans = np.bincount([t for own in scores.values() for t in own if own[t]["score"] > 0], minlength=TRACKS)
    slow_points = {
        u: obvious.points_of(scores[u], vectors, fans, threshold, similarity, starters) for u in scores
    }
    slow_merged = obvious.merged_points(slow_points, scores, vectors, threshold)

    pairs, cluster = (
        fast_scores(log, rng),
        Cluster(threshold=threshold, similarity=similarity, seeds=starters, decay=0.003),
    )
    points = find_points(pairs, has_vector(vectors), similar_tracks(vectors, fans, cluster), cluster)
    rows = pair_rows(pairs, points.member_starts[points.starts], points.members)
    users, tracks = owners_of(points.starts), np.split(pairs.track[rows], points.member_starts[1:-1])
    found = {(u, frozenset(t), t[0]): s for u, t, s in zip(users, tracks, points.log_score, strict=False)}
    expected = {(u, t, first): s for u in slow_points for t, (first, s) in slow_points[u].items()}
    assert len(users) == len(expected)
    assert found == pytest.approx(expected, abs=1e-4)

    crowd = merging.Crowd(
        users, pairs.starts[users], points.member_starts, points.members, pairs.track, pairs.score
    )
    with pytest.MonkeyPatch.context() as patch:  # so that this small case takes every shortcut
        patch.setattr(merging, "FIRST_BATCH", 3)
        patch.setattr(cascade, "SHORTLIST", 2)
        merged = merging.merge_points(crowd, np.arange(25), vectors, Merge(threshold=threshold))
        shortlists = cascade.shortlists_of(vectors, merged.centres)
    assert len(merged.centres) == len(slow_merged)
    for h, (centre, quality) in enumerate(slow_merged):
        own = slice(*merged.starts[h : h + 2])
        assert obvious.cosine(merged.centres[h], centre) == pytest.approx(1, abs=1e-5)
        found = dict(zip(merged.track[own], np.exp(merged.log_quality[own]), strict=True))
        assert found == pytest.approx({track: q for track, q in quality.items() if q > 0}, rel=1e-4)

    matches = cascade.match_points(pairs, points, vectors, merged.centres, shortlists, True)
    reached = cascade.reach_tracks(pairs, points, matches, merged, np.ones(TRACKS, bool), TRACKS)
    for user in scores:
        own = slice(*reached.starts[user : user + 2])
        ranked = list(zip(-reached.log_score[own], reached.track[own], strict=True))
        assert ranked == sorted(ranked)
        expected = obvious.recommended(slow_points[user], slow_merged, vectors)
        assert {track: -score for score, track in ranked} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("decay", "days", "large", "small"),
    [
        (0.001, 138, 0.841558289, 0.501576069),
        (0.001, 554, 0.500323695, 0.062662005),
        (0.002, 69, 0.841558289, 0.501576069),
        (0.002, 277, 0.500323695, 0.062662005),
        (0.003, 46, 0.841558289, 0.501576069),
        (0.003, 184, 0.501576069, 0.063291768),
        (0.004, 34, 0.843664817, 0.506616992),
        (0.004, 138, 0.501576069, 0.063291768),
        (0.005, 27, 0.844720057, 0.509156421),
        (0.005, 110, 0.502831578, 0.063927861),
    ],
)
def test_points_fade_as_in_the_published_table(decay, days, large, small):
    share = np.array([0.8, 0.2])
    kept = np.exp(log_point_score(share, np.ones(2), np.full(2, days), decay)) / share
    assert kept == pytest.approx([large, small], abs=1e-9)


def test_points_keep_their_order_where_the_score_underflows():
    share, idle = np.full(2, 2 / 8000), np.array([200.0, 300.0])
    assert not np.exp(-fade_rate(0.003, share) * idle).any()
    newer, older = log_point_score(share, np.full(2, 0.001), idle, 0.003)
    assert -np.inf < older < newer
