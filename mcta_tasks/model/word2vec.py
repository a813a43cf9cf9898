"""Word2Vec as CBOW: the mean of the tracks around a play learns to tell that play from random ones."""

import numpy as np
from scipy.sparse import csr_array

from mcta_tasks.model.arrays import Array, Ragged, starts_of, starts_where
from mcta_tasks.model.compiling import compiler
from mcta_tasks.model.kernels import dot, inline_kernel, prefetch, rows_in
from mcta_tasks.settings.model import Embedding

# As in the original program.
NEGATIVES = 5
NOISE_POWER = 0.75
COMMON = 1e-3  # a track with a larger share of the plays is often passed over
SETTLED = 6.0  # a score further from 0 teaches nothing
LAST_RATE = 1e-4

NOISE_PER_TRACK = 50
CACHE_LINE = 16  # floats


def train_word2vec(sessions: Ragged, passes: int, settings: Embedding) -> Array:
    """A float32 vector for each track. It takes one core, so that every run gives the same result."""
    random, counts = np.random.default_rng(settings.seed), np.bincount(sessions.values)
    parts = PARTS[settings.method](len(counts))
    inner = (2 * random.random((parts.values.max() + 1, settings.size), np.float32) - 1) / settings.size
    outer = np.zeros((len(counts), settings.size), np.float32)

    rarity, weight = COMMON * counts.sum() / counts, counts**NOISE_POWER
    chance = (np.sqrt(rarity) + rarity).astype(np.float32)[sessions.values]
    noise = random.choice(len(counts), NOISE_PER_TRACK * len(counts), p=weight / weight.sum()).astype(
        np.int32
    )
    rates = np.linspace(settings.rate, LAST_RATE, passes + 1)
    for number in range(passes):
        kept = random.random(len(chance), np.float32) < chance
        some = Ragged(starts_where(sessions.starts, kept), sessions.values[kept])
        reach = random.integers(1, settings.window, len(some.values), np.int32, endpoint=True)
        turned = np.roll(noise, random.integers(len(noise)))  # far cheaper than drawing it again
        _descend(inner, outer, parts, some, reach, turned, rates[number], rates[number + 1])

    sizes = np.diff(parts.starts)
    shares = np.repeat(1 / sizes, sizes).astype(np.float32)
    return np.asarray(csr_array((shares, parts.values, parts.starts)) @ inner)


def whole(tracks: int) -> Ragged:
    return Ragged(np.arange(tracks + 1), np.arange(tracks, dtype=np.int32))


def with_subwords(tracks: int) -> Ragged:
    """FastText: a track is also each run of 3 to 6 characters in its number, which others share."""
    rows: dict[str, int] = {}
    parts = []
    for track in range(tracks):
        name = f"<{track}>"
        runs = [name[at : at + size] for size in range(3, 7) for at in range(len(name) - size + 1)]
        parts.append([track, *(rows.setdefault(run, tracks + len(rows)) for run in runs)])
    return Ragged(starts_of(list(map(len, parts))), np.concatenate(parts, dtype=np.int32))


# The rows of `inner` whose mean is each track's vector.
PARTS = {"word2vec": whole, "fasttext": with_subwords}


@compiler(fastmath=True)
def _descend(
    inner: Array,
    outer: Array,
    parts: Ragged,
    sessions: Ragged,
    reach: Array,
    noise: Array,
    first_rate: float,
    last_rate: float,
) -> None:
    """One pass. Each play looks `reach` plays to either side, and takes the next tracks of `noise`."""
    tracks = sessions.values
    around = np.empty(np.diff(parts.starts).max() * np.diff(sessions.starts).max(), np.int32)
    mean, change = np.empty((1, inner.shape[1]), np.float32), np.empty((1, inner.shape[1]), np.float32)
    for session in range(len(sessions.starts) - 1):
        first, end = sessions.starts[session], sessions.starts[session + 1]
        rate = np.float32(first_rate + (last_rate - first_rate) * first / len(tracks))
        for play in range(first, end):
            for negative in range(NEGATIVES):
                _prefetch_row(outer, noise[((play + 1) * NEGATIVES + negative) % len(noise)])
            _prefetch_row(outer, tracks[min(play + 1, len(tracks) - 1)])
            _prefetch_row(inner, tracks[min(play + 16, len(tracks) - 1)])

            count = 0
            for other in range(max(first, play - reach[play]), min(end, play + reach[play] + 1)):
                if other != play:
                    for part in rows_in(parts.starts, tracks[other]):
                        around[count] = parts.values[part]
                        count += 1
            mean[:], change[:] = 0, 0
            for i in range(count):
                _add(mean, 0, inner, around[i], np.float32(1 / count))

            for draw in range(1 + NEGATIVES):
                target = noise[(play * NEGATIVES + draw - 1) % len(noise)] if draw else tracks[play]
                score = dot(mean, 0, outer, target)
                if abs(score) < SETTLED and not (draw and target == tracks[play]):
                    step = rate * np.float32((draw == 0) - 1 / (1 + np.exp(-score)))
                    _add(change, 0, outer, target, step)
                    _add(outer, target, mean, 0, step)
            for i in range(count):
                _add(inner, around[i], change, 0, np.float32(1))


@compiler(fastmath=True, _nrt=False, forceinline=True)
def _add(target: Array, i: int, source: Array, j: int, scale: float) -> None:
    for d in range(target.shape[1]):
        target[i, d] += scale * source[j, d]


@inline_kernel
def _prefetch_row(matrix: Array, row: int) -> None:
    for d in range(0, matrix.shape[1], CACHE_LINE):
        prefetch(matrix, row * matrix.shape[1] + d)
