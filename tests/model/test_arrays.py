import numpy as np
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mcta_tasks.model.arrays import SMALL_GROUP, best_first, grouped, starts_of, starts_where, unit
from mcta_tasks.model.kernels import keep_best
from mcta_tasks.model.nearest import above, index_of
from mcta_tasks.model.sampling import fingerprints, numbers_of, stir

worths = st.lists(st.sampled_from([-np.inf, -2.5, -0.0, 0.0, 1e-30, 1.0, 7.0]), max_size=30)


@given(worths, st.integers(0, 35))
def test_the_best_few_are_those_that_a_sort_puts_first(worth, most):
    items = np.arange(len(worth), dtype=np.int32)[::-1].copy()
    count = keep_best(items, len(items), np.array(worth, np.float32), most, items.copy())
    assert sorted(items[:count]) == sorted(sorted(range(len(worth)), key=lambda i: -worth[i])[:most])
    assert sorted(items) == list(range(len(worth)))


@given(st.lists(st.integers(0, 2**64 - 1), unique=True), st.lists(st.integers(0, 2**64 - 1)))
def test_fingerprints_are_numbered_as_a_dictionary_does(known, others):
    keys, numbers = others + known[::-1], np.arange(len(known), dtype=np.int32) + 5
    expected = [dict(zip(known, numbers, strict=True)).get(key, -1) for key in keys]
    assert numbers_of(np.array(keys, np.uint64), np.array(known, np.uint64), numbers).tolist() == expected


@given(st.lists(st.integers(0, 6)))
def test_rows_are_grouped_in_their_order(keys):
    starts, rows = grouped(np.array(keys, int), 7)
    assert rows.tolist() == sorted(range(len(keys)), key=keys.__getitem__)
    assert np.diff(starts).tolist() == [keys.count(key) for key in range(7)]


@pytest.mark.parametrize("key", [-1, 7])
def test_a_key_with_no_group_is_refused(key):
    with pytest.raises(IndexError):
        grouped(np.array([0, key]), 7)


@example([[1.0, 2.0], [float(n % 7) for n in range(SMALL_GROUP + 1)], [3.0] * SMALL_GROUP])
@given(st.lists(worths, max_size=6))
def test_groups_are_sorted_as_python_sorts_them(groups):
    rows = [(group, -worth) for group, values in enumerate(groups) for worth in values]
    worth = np.array([-value for _, value in rows], np.float32)
    found = best_first(starts_of([len(values) for values in groups]), worth)
    assert found.tolist() == sorted(range(len(rows)), key=rows.__getitem__)


@given(st.lists(st.lists(st.booleans(), max_size=5), max_size=6))
def test_groups_start_anew_when_rows_are_left_out(groups):
    kept = np.array([row for group in groups for row in group], bool)
    found = starts_where(starts_of([len(group) for group in groups]), kept)
    assert np.diff(found).tolist() == [sum(group) for group in groups]


def test_the_hash_is_the_published_fnv():
    vectors = np.array([0xCBF29CE484222325, 0xAF63DC4C8601EC8C, 0x85944171F73967E8], np.uint64)
    assert fingerprints(pl.Series(["", "a", "foobar"])).tolist() == vectors.tolist()


def test_similar_ids_spread_evenly_over_the_chunks():
    hashes = stir(fingerprints(pl.Series([f"user-{n}" for n in range(6000)])))
    sizes = np.bincount(hashes // (2**32 // 6))
    assert sum(sizes) == 6000 and min(sizes) > 900


def test_the_approximate_search_finds_nearly_all_that_the_exact_one_does():
    rng = np.random.default_rng(0)
    vectors = unit(rng.normal(size=(500, 32)).repeat(10, axis=0) + 0.4 * rng.normal(size=(5000, 32)))
    exact, approximate = (
        set(zip(*above(index_of(vectors, len(vectors), pairs), vectors, 0.86)[:2], strict=True))
        for pairs in (10**9, 0)
    )
    assert len(exact) > 15_000
    assert len(exact & approximate) > 0.98 * len(exact)


def test_a_crowded_track_keeps_only_its_nearest():
    angles = np.linspace(0, 0.3, 20)
    vectors = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    assert sorted(above(index_of(vectors, 1), vectors[:1], 0.5, most=3)[1]) == [0, 1, 2]
