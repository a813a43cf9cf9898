import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from mcta_tasks import tables
from mcta_tasks.model.scores import Pairs
from mcta_tasks.ranking.knowledge import catalogue_of
from mcta_tasks.ranking.rules import Rules, pick

TRACKS = 80


def obvious_list(queue, artist, length, cap):
    picked = []
    while queue and len(picked) < length:
        room = cap * (1 + len(picked) // 10) if cap else length
        fitting = [
            t for t in queue if artist[t] is None or [artist[p] for p in picked].count(artist[t]) < room
        ]
        if not fitting and len(picked) < 10:
            break
        picked.append((fitting or queue)[0])
        queue.remove(picked[-1])
    return picked


@settings(max_examples=150)
@given(st.integers(0, 2**32), st.integers(1, 8), st.integers(1, 70), st.integers(0, 4))
def test_a_list_is_what_the_rules_say(seed, artists, length, cap):
    rng = np.random.default_rng(seed)
    artist = [None if rng.random() < 0.05 else str(rng.integers(artists)) for _ in range(TRACKS)]
    chart = pl.DataFrame({name: rng.random(TRACKS, np.float32) for name in tables.TALLIED})
    chart = chart.with_columns(artist=pl.Series(artist), available=rng.random(TRACKS) < 0.9)
    available = np.flatnonzero(chart["available"])
    own, barred = rng.permutation(TRACKS)[:20].astype(np.int32), rng.random(20) < 0.5
    pairs = Pairs(np.array([0, 20]), own, *np.zeros((2, 20), np.float32), np.zeros(20, np.uint8))
    ranked = rng.permutation(available)[: rng.integers(40)].astype(np.int32)

    candidates = np.array([0, len(ranked)]), np.arange(len(ranked)), ranked
    picks = pick(
        pairs, np.zeros(1, np.int32), *candidates, catalogue_of(chart), Rules(barred, length, cap, True)
    )

    trending = sorted(available, key=lambda track: -chart["trend"][int(track)])
    queue = [track for track in dict.fromkeys([*ranked, *trending]) if track not in own[barred]]
    assert picks.track.tolist() == obvious_list(queue, artist, length, cap)
    assert len(picks.track) == min(length, picks.eligible[0])
