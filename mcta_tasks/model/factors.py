"""The main directions in which listeners differ, from a singular value decomposition of their plays.

A listener's own factors are a weighted sum of their tracks' or artists', so they need no training.
"""

from typing import NamedTuple

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, unit
from mcta_tasks.model.kernels import dot, keep_best, kernel, rows_in

SIZE, SPARE, ROUNDS = 32, 8, 3
MOST = 100_000
# A weaker direction counts for less, and a heavy listener or a hit for less than its plays.
SOFTNESS, DAMPING = 2, 0.25


class Factors(NamedTuple):
    """Of tracks or of artists."""

    row: Array
    """Each one's row of the others. The last row is zero, for those who have none."""
    direction: Array
    inward: Array
    """What it counts for in a listener's factors."""
    outward: Array
    """What it counts for as a candidate."""


def weight_of(plays: Array) -> Array:
    return np.sqrt(np.log1p(plays * (plays > 1e-3), dtype=np.float32))


def learn_factors(played: Ragged, plays: Array, size: int) -> tuple[Array, Array]:
    """The items with most weight, each with a row: its direction, and its two lengths."""
    from scipy import sparse  # slow to import

    matrix = sparse.csr_array(
        (weight_of(plays), played.values, played.starts), (len(played.starts) - 1, size)
    )
    mass = matrix.sum(axis=0)
    items = np.sort(np.argsort(-mass, kind="stable")[: min(MOST, np.count_nonzero(mass))])
    matrix, damped = matrix[:, items], (mass[items] + 1) ** -DAMPING
    matrix = sparse.diags_array((matrix.sum(axis=1) + 1) ** -DAMPING) @ matrix @ sparse.diags_array(damped)
    basis = np.random.default_rng(0).standard_normal((matrix.shape[0], SIZE + SPARE), np.float32)
    for _ in range(ROUNDS):
        basis = np.linalg.qr(matrix @ (matrix.T @ basis))[0]
    projected = matrix.T @ basis
    squares, turn = (found[..., -SIZE:] for found in np.linalg.eigh(projected.T @ projected))
    factors = (
        projected
        @ turn
        / np.sqrt(squares + SOFTNESS * max(squares.min(initial=np.inf), 1e-4 * squares.max(initial=0)) + 1e-9)
    )
    factors = np.pad(factors, ((0, 0), (0, SIZE - factors.shape[1])))
    length = np.linalg.norm(factors, axis=1)
    return items, np.column_stack([unit(factors), length * damped, length / damped]).astype(np.float32)


def factors_of(items: Array, rows: Array, size: int) -> Factors:
    row, rows = np.full(size, len(rows), np.int32), np.pad(rows.reshape(-1, SIZE + 2), ((0, 1), (0, 0)))
    row[items] = np.arange(len(items))
    return Factors(row, *(np.ascontiguousarray(rows[:, part]) for part in (slice(SIZE), SIZE, SIZE + 1)))


def direction_of(played: Ragged, plays: Array, factors: Factors) -> Array:
    """Each listener's."""
    rows = factors.row[played.values]
    return unit(sums(Ragged(played.starts, rows), weight_of(plays) * factors.inward[rows], factors.direction))


@kernel
def sums(rows: Ragged, weight: Array, matrix: Array) -> Array:
    """For each group, the weighted sum of its rows of the matrix."""
    found = np.zeros((len(rows.starts) - 1, matrix.shape[1]), np.float32)
    for group in range(len(found)):
        total = found[group]
        for i in rows_in(rows.starts, group):
            if weight[i] > 0:
                row, scale = matrix[np.uint32(rows.values[i])], weight[i]
                for d in range(len(total)):
                    total[d] += scale * row[d]
    return found


def products(left: Array, i: Array, right: Array, j: Array) -> Array:
    """Of the rows `left[i]` and `right[j]`."""
    return _products(left, i.astype(np.int32, copy=False), right, j.astype(np.int32, copy=False))


@kernel
def _products(left: Array, i: Array, right: Array, j: Array) -> Array:
    found = np.empty(len(i), np.float32)
    for n in range(len(i)):
        found[n] = dot(left, np.uint32(i[n]), right, np.uint32(j[n]))
    return found


@kernel
def nearest(rows: Ragged, left: Array, group: Array, right: Array, j: Array) -> tuple[Array, Array]:
    """For each `right[j]`, the place among its group's `rows` of `left` with the highest product above 0, or
    -1; and that product."""
    place, product = np.full(len(j), -1, np.int32), np.zeros(len(j), np.float32)
    for n in range(len(j)):
        best, highest = np.int64(-1), np.float32(0)
        for i in rows_in(rows.starts, group[n]):
            found = dot(left, np.uint32(rows.values[i]), right, np.uint32(j[n]))
            best, highest = np.int64(i) if found > highest else best, max(found, highest)
        place[n], product[n] = best, highest
    return place, product


@kernel
def highest_products(left: Array, across: Array, items: Array, own: Ragged, most: int, size: int) -> Ragged:
    """For each row of `left`, the `most` items that are not its own and have the highest positive products.

    `across` has a column for each item.
    """
    starts, found = np.zeros(len(left) + 1, np.int64), np.empty(len(left) * most, np.int32)
    place, pool = np.full(size, len(items), np.int32), np.empty(len(items) + 1, np.int32)
    product, keys = np.empty(len(items) + 1, np.float32), np.empty_like(pool)
    place[items] = np.arange(len(items))
    for group in range(len(left)):
        product[:] = 0
        for d in range(0, len(across), 4):  # four at a time is twice as fast
            a, b, c, e = left[group, d], left[group, d + 1], left[group, d + 2], left[group, d + 3]
            first, second, third, fourth = across[d], across[d + 1], across[d + 2], across[d + 3]
            for i in range(len(items)):
                product[i] += a * first[i] + b * second[i] + c * third[i] + e * fourth[i]
        for i in rows_in(own.starts, group):
            product[place[own.values[i]]] = 0
        count = 0
        for i in range(len(items)):
            pool[np.uint64(count)] = i
            count += product[i] > 0
        kept = keep_best(pool, count, product, most, keys)
        for i in range(kept):
            found[starts[group] + i] = items[pool[i]]
        starts[group + 1] = starts[group] + kept
    return Ragged(starts, found[: starts[-1]])
