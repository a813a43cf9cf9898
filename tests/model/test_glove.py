from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mcta_tasks.model.arrays import Ragged
from mcta_tasks.model.glove import FULL_WEIGHT, RATE, _descend, closeness, train_glove
from mcta_tasks.settings.model import Embedding


def end_to_end(sessions):
    tracks = np.array([track for session in sessions for track in session], dtype=np.int32)
    return tracks, np.cumsum([0, *map(len, sessions)])


@given(st.lists(st.lists(st.integers(0, 5), max_size=8), max_size=4), st.integers(1, 9))
def test_closeness_sums_one_over_the_distance_within_sessions(sessions, window):
    expected = np.zeros((6, 6))
    for session in sessions:
        for (i, a), (j, b) in combinations(enumerate(session), 2):
            if a != b and j - i <= window:
                expected[[a, b], [b, a]] += 1 / (j - i)
    np.testing.assert_allclose(closeness(*end_to_end(sessions), 6, window).toarray(), expected, rtol=1e-5)


def test_the_kernel_takes_the_steps_of_plain_adagrad():
    random = np.random.default_rng(0)
    rows, columns = random.integers(4, size=(2, 12), dtype=np.int32)
    counts = random.uniform(1, FULL_WEIGHT, 12).astype(np.float32)
    logs, weights = np.log(counts), counts / FULL_WEIGHT
    vectors = random.random((2, 4, 4), dtype=np.float32)
    (own, context), squares = vectors.copy(), np.ones((2, 4))
    for a, b, log, weight in [*zip(rows, columns, logs, weights, strict=True)] * 3:
        error = weight * (own[a, :3] @ context[b, :3] + own[a, 3] + context[b, 3] - log)
        gradients = error * np.array([[*context[b, :3], 1], [*own[a, :3], 1]])
        squares[[0, 1], [a, b]] += (gradients**2).mean(axis=1)
        own[a] -= RATE * gradients[0] / squares[0, a] ** 0.5
        context[b] -= RATE * gradients[1] / squares[1, b] ** 0.5
    _descend(vectors, rows, columns, logs, weights, 3)
    np.testing.assert_allclose(vectors, [own, context], atol=1e-5)


def test_tracks_played_together_end_up_nearest_and_a_seed_repeats():
    random = np.random.default_rng(0)
    # GloVe learns nothing from pairs that never meet, so each session ends with a stray track.
    sessions = [[*(random.integers(10, size=8) + 10 * (i % 4)), random.integers(40)] for i in range(400)]
    ragged = Ragged(*end_to_end([*sessions, [40]])[::-1])
    vectors, again, other = (train_glove(ragged, 20, Embedding(size=8, window=5, seed=s)) for s in (1, 1, 2))
    assert vectors.dtype == np.float32 and (vectors == again).all() and (vectors != other).any()
    assert not vectors[40].any()
    unit = vectors[:40] / np.linalg.norm(vectors[:40], axis=1, keepdims=True)
    nearest = np.sort(np.argsort(-unit @ unit.T)[:, :10])
    assert (nearest // 10 == np.arange(40)[:, None] // 10).all()
