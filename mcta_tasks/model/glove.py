"""GloVe: vectors whose dot products fit the logarithm of how often two tracks are played close together."""

import numpy as np
from scipy.sparse import csr_array

from mcta_tasks.model.arrays import Ragged
from mcta_tasks.model.compiling import compiler
from mcta_tasks.settings.model import Embedding

RATE = 0.1
# Pairs seen this often get full weight. Text uses 100, but tracks meet far less often than words.
FULL_WEIGHT = 10.0


def train_glove(sessions: Ragged, passes: int, settings: Embedding) -> np.ndarray:
    """A float32 vector for each track, and zeros for one that met no other."""
    n_tracks, size = sessions.values.max() + 1, settings.size
    pairs = closeness(sessions.values, sessions.starts, n_tracks, settings.window).tocoo()
    random = np.random.default_rng(settings.seed)
    order = random.permutation(pairs.nnz)
    rows, columns, counts = pairs.row[order], pairs.col[order], pairs.data[order]
    weights = np.minimum(counts / FULL_WEIGHT, 1) ** 0.75
    # Each track has a vector as itself and one as context. The last component of each is its bias.
    vectors = (random.random((2, n_tracks, size + 1), dtype=np.float32) - 0.5) / size
    _descend(vectors, rows, columns, np.log(counts), weights, passes)
    met = np.bincount(rows, minlength=n_tracks) > 0
    return vectors.sum(axis=0)[:, :size] * met[:, None]


def closeness(tracks: np.ndarray, starts: np.ndarray, n_tracks: int, window: int) -> csr_array:
    """For two different tracks, the sum of 1 / distance over their meetings within a session."""
    lengths = np.diff(starts)
    session = np.repeat(np.arange(len(lengths)), lengths)
    total = csr_array((n_tracks, n_tracks), dtype=np.float32)
    for distance in range(1, min(window + 1, lengths.max(initial=0))):
        first, second = tracks[:-distance], tracks[distance:]
        meet = (session[:-distance] == session[distance:]) & (first != second)
        shares = np.full(meet.sum(), 1 / distance, dtype=np.float32)
        total += csr_array((shares, (first[meet], second[meet])), shape=total.shape)
    return total + total.T


@compiler(fastmath=True)
def _descend(
    vectors: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    logs: np.ndarray,
    weights: np.ndarray,
    passes: int,
) -> None:
    """AdaGrad on the weighted squared error, with one step size for each vector."""
    size = vectors.shape[2] - 1
    squares = np.ones(vectors.shape[:2], dtype=np.float32)
    for _ in range(passes):
        for pair in range(len(rows)):
            row, column = rows[pair], columns[pair]
            own, context = vectors[0, row], vectors[1, column]
            dot = own_square = context_square = np.float32(0)
            for i in range(size):
                dot += own[i] * context[i]
                own_square += own[i] * own[i]
                context_square += context[i] * context[i]
            error = weights[pair] * (dot + own[size] + context[size] - logs[pair])
            squares[0, row] += error * error * (context_square + 1) / (size + 1)
            squares[1, column] += error * error * (own_square + 1) / (size + 1)
            own_step = np.float32(RATE * error / np.sqrt(squares[0, row]))
            context_step = np.float32(RATE * error / np.sqrt(squares[1, column]))
            for i in range(size):
                own[i], context[i] = own[i] - own_step * context[i], context[i] - context_step * own[i]
            own[size] -= own_step
            context[size] -= context_step
