import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcta_tasks.model.arrays import Ragged, starts_of
from mcta_tasks.model.word2vec import NEGATIVES, PARTS, SETTLED, _descend, train_word2vec, with_subwords
from mcta_tasks.settings.model import Embedding

TRACKS = 13


def obvious_pass(inner, outer, parts, sessions, reach, noise, rates):
    rows, play = np.split(parts.values, parts.starts[1:-1]), 0
    for session in sessions:
        rate = np.interp(play, [0, len(reach)], rates)
        for at, track in enumerate(session):
            near = [other for i, other in enumerate(session) if 0 < abs(i - at) <= reach[play]]
            around = [row for other in near for row in rows[other]]
            mean, change = inner[around].sum(axis=0) / max(1, len(around)), np.zeros(inner.shape[1])
            drawn = noise.take(play * NEGATIVES + np.arange(NEGATIVES), mode="wrap")
            for target, truth in [(track, 1), *((other, 0) for other in drawn if other != track)]:
                if abs(score := mean @ outer[target]) < SETTLED:
                    step = rate * (truth - 1 / (1 + np.exp(-score)))
                    change += step * outer[target]
                    outer[target] += step * mean
            np.add.at(inner, around, change)
            play += 1


@pytest.mark.parametrize("method", PARTS)
@given(st.lists(st.lists(st.integers(0, TRACKS - 1), max_size=7), min_size=1, max_size=4), st.integers(0, 99))
def test_the_kernel_takes_the_steps_of_plain_negative_sampling(method, sessions, seed):
    random, parts = np.random.default_rng(seed), PARTS[method](TRACKS)
    tracks = np.array([track for session in sessions for track in session], np.int32)
    inner, outer = (2 * random.standard_normal((n, 3), np.float32) for n in (parts.values.max() + 1, TRACKS))
    reach, noise = random.integers(1, 4, len(tracks), np.int32), random.integers(0, TRACKS, 17, np.int32)
    expected = inner.astype(float), outer.astype(float)
    obvious_pass(*expected, parts, sessions, reach, noise, (0.1, 0.02))
    _descend(
        inner, outer, parts, Ragged(starts_of(list(map(len, sessions))), tracks), reach, noise, 0.1, 0.02
    )
    np.testing.assert_allclose(np.vstack([inner, outer]), np.vstack(expected), atol=1e-3)


def test_subwords_are_shared_by_numbers_that_are_spelt_alike():
    starts, values = with_subwords(125)
    rows = [set(some) for some in np.split(values, starts[1:-1])]
    assert len(rows[123]) == 7 and len(rows[123] & rows[124]) == 1 and not rows[123] & rows[45]


def test_a_seed_repeats():
    sessions = Ragged(np.arange(0, 4001, 8), np.random.default_rng(0).integers(0, 50, 4000, np.int32))
    vectors, again, other = (train_word2vec(sessions, 3, Embedding(seed=seed)) for seed in (1, 1, 2))
    assert vectors.dtype == np.float32 and (vectors == again).all() and (vectors != other).any()
