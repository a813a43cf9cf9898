import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from mcta_tasks.model import artists
from mcta_tasks.model.artists import similar_artists

COSINES = {
    ("a perfect circle", "abba"): 0,
    ("a perfect circle", "ac/dc"): 0.017917,
    ("a perfect circle", "adam green"): 0.051554,
    ("a perfect circle", "aerosmith"): 0.062776,
    ("abba", "ac/dc"): 0.052279,
    ("abba", "adam green"): 0.025071,
    ("abba", "aerosmith"): 0.061056,
    ("ac/dc", "adam green"): 0.113154,
    ("ac/dc", "aerosmith"): 0.177153,
    ("adam green", "aerosmith"): 0.056637,
}
NEAREST = {
    "a perfect circle": ["tool", "dredg", "deftones"],
    "abba": ["robbie williams", "elvis presley", "madonna"],
    "ac/dc": ["iron maiden", "metallica", "black sabbath"],
    "adam green": ["the libertines", "the strokes", "babyshambles"],
    "aerosmith": ["u2", "led zeppelin", "lenny kravitz"],
}


@pytest.fixture(scope="module")
def germany(shared_data):
    matrix = pl.read_csv(shared_data / "lastfm-germany" / "lastfm-matrix-germany.csv", eol_char="\r")
    return matrix.unpivot(index="user", variable_name="artist").filter(value=1)


def listeners(pairs):
    return pl.DataFrame(pairs, schema={"user": pl.Int64, "artist": pl.String}, orient="row")


def slow_similar(pairs, k):
    names = sorted({artist for _, artist in pairs})
    fans = {name: {user for user, artist in pairs if artist == name} for name in names}
    s = {
        a: {b: len(fans[a] & fans[b]) / math.sqrt(len(fans[a]) * len(fans[b])) for b in names} for a in names
    }
    for a in names:
        by_distance = sorted(
            (round(sum((s[a][c] - s[b][c]) ** 2 for c in names), 9), b) for b in names if b != a
        )
        yield from ((a, rank, b, pytest.approx(s[a][b])) for rank, (_, b) in enumerate(by_distance[:k], 1))


def test_the_published_cosines_are_reproduced(germany):
    cosines = {(a, b): cosine for a, _, b, cosine in similar_artists(germany, 1000).rows()}
    assert {pair: round(cosines[pair], 6) for pair in COSINES} == COSINES


def test_the_published_neighbours_are_reproduced(germany):
    table = similar_artists(germany, 3)
    assert {name: table.filter(artist=name)["neighbour"].to_list() for name in NEAREST} == NEAREST


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 60).map(str)), max_size=90), st.integers(1, 6))
def test_it_equals_the_slow_version_in_any_row_order(pairs, k):
    table = similar_artists(listeners(pairs), k)
    assert table.rows() == list(slow_similar(pairs, k))
    assert similar_artists(listeners(pairs[::-1]), k).equals(table)


@threadpool_limits.wrap(1)
def test_a_large_catalogue_keeps_most_exact_neighbours_and_their_cosines(monkeypatch):
    random = np.random.default_rng(0)
    users = np.repeat(np.arange(3000), 25)
    near_their_taste = (users % 800 + random.normal(0, 12, len(users)).astype(int)) % 800
    pairs = pl.DataFrame({"user": users, "artist": near_their_taste.astype(str)})
    exact = similar_artists(pairs, 10)
    monkeypatch.setattr(artists, "EXACT_ARTISTS", 100)
    found = similar_artists(pairs, 10)
    both = exact.join(found, on=["artist", "neighbour"])
    assert len(found) == len(exact) and len(both) > 0.9 * len(exact)
    assert np.allclose(both["cosine"], both["cosine_right"])
    assert similar_artists(pairs.reverse(), 10).equals(found)
