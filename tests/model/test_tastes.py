"""Tastes and factors, against slow versions."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcta_tasks.model import factors
from mcta_tasks.model.arrays import Ragged, starts_of, unit
from mcta_tasks.model.scores import Pairs
from mcta_tasks.model.tastes import find_tastes
from tests.model.obvious import tastes_of

SEEDS = st.integers(0, 2**32)


def some_of(rng, listeners, items):
    chosen = [rng.permutation(items)[: rng.integers(items)] for _ in range(listeners)]
    return Ragged(starts_of([len(own) for own in chosen]), np.concatenate(chosen).astype(np.int32))


def directions(rng, count, size):
    return unit(rng.normal(size=(count, size)).astype(np.float32))


@given(SEEDS)
def test_tastes_equal_the_obvious_ones(seed):
    rng = np.random.default_rng(seed)
    starts, track = some_of(rng, 4, 60)
    score, idle = (rng.random((2, len(track))) * [[1], [300]] - [[0.2], [0]]).astype(np.float32)
    month, act, vectors = (
        rng.random(len(track)),
        rng.integers(30, size=60).astype(np.int32),
        directions(rng, 30, 4),
    )
    pairs = Pairs(starts, track, score, idle, track, track)
    tastes, taste_of = find_tastes(pairs, month, act, np.ones(60, bool), vectors, 0.8)
    for user in range(4):
        weights, plays, rows = Counter(), Counter(), range(*starts[user : user + 2])
        for row in (row for row in rows if score[row] > 0):
            weights[act[track[row]]] += score[row] ** 0.5 * 0.5 ** (idle[row] / 120)
            plays[act[track[row]]] += month[row]
        anchors, taste = tastes_of(weights, plays, vectors, 0.8)
        assert (
            act[track[starts[user] + tastes.anchor[slice(*tastes.starts[user : user + 2])]]].tolist()
            == anchors
        )
        assert taste_of[rows].tolist() == [taste[act[track[row]]] if score[row] > 0 else -1 for row in rows]


@given(SEEDS, st.integers(1, 30))
def test_the_highest_products_are_those_of_a_full_sort(seed, most):
    rng = np.random.default_rng(seed)
    left, right, own = directions(rng, 5, 8), directions(rng, 100, 8), some_of(rng, 5, 100)
    items = rng.permutation(100)[:70].astype(np.int32)
    found = factors.highest_products(left, right[items].T.copy(), items, own, most, 100)
    for user, products in enumerate(left @ right.T):
        others = set(items) - set(own.values[slice(*own.starts[user : user + 2])])
        expected = sorted((item for item in others if products[item] > 0), key=lambda item: -products[item])
        assert set(found.values[slice(*found.starts[user : user + 2])]) == set(expected[:most])


@given(SEEDS)
def test_sums_and_nearest_rows_are_those_of_matrix_products(seed):
    rng = np.random.default_rng(seed)
    vectors, own = directions(rng, 20, 8), some_of(rng, 3, 20)
    weight, user = rng.random(len(own.values), np.float32), np.arange(3)
    total, nearness = (
        factors.sums(own, weight, vectors),
        factors.nearest(own, vectors, user, vectors, user)[1],
    )
    for n in user:
        rows = slice(*own.starts[n : n + 2])
        assert total[n] == pytest.approx(weight[rows] @ vectors[own.values[rows]], abs=1e-5)
        assert nearness[n] == pytest.approx((vectors[own.values[rows]] @ vectors[n]).max(initial=0), abs=1e-5)


def test_a_listeners_factors_point_to_the_unheard_tracks_of_their_genre():
    rng = np.random.default_rng(0)
    track = np.array([rng.permutation(20)[:12] * 10 + user % 10 for user in range(600)], np.int32)
    played, plays = Ragged(np.arange(601) * 12, track.ravel()), np.ones(track.size, np.float32)
    learnt = factors.factors_of(*factors.learn_factors(played, plays, 200), 200)
    products = factors.direction_of(played, plays, learnt) @ learnt.direction[learnt.row].T
    np.put_along_axis(products, track, -1, axis=1)
    assert np.mean(products.argmax(axis=1) % 10 == np.arange(600) % 10) > 0.95
