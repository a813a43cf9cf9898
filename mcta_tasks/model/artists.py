"""Similar artists: those whose rows of S, the matrix of cosines between audiences, are nearest."""

import numpy as np
import polars as pl
from scipy import linalg, sparse

from mcta_tasks.model.nearest import in_cells

EXACT_ARTISTS, PROBES = 4000, 12
SCHEMA = {"artist": pl.String, "rank": pl.Int32, "neighbour": pl.String, "cosine": pl.Float64}


def similar_artists(listeners: pl.DataFrame, k: int) -> pl.DataFrame:
    """Each artist's `k` nearest others, from rows of `user` and `artist`. Ties go by name."""
    pairs = listeners.select("user", pl.col("artist").cast(pl.String)).drop_nulls()
    names = pairs["artist"].unique().sort()
    k = min(k, len(names) - 1)
    if k < 1:
        return pl.DataFrame(schema=SCHEMA)
    rows = pairs["artist"].cast(pl.Enum(names)).to_physical().to_numpy()
    columns = pairs["user"].rank("dense").to_numpy() - 1
    audiences = sparse.csr_array((np.ones(len(pairs), bool), (rows, columns))).astype(np.float32)
    search = exact_neighbours if len(names) <= EXACT_ARTISTS else approximate_neighbours
    nearest, cosines = search(audiences, k)
    artist, rank = np.indices(nearest.shape).reshape(2, -1)
    table = (names[artist], rank + 1, names[nearest.ravel()], cosines.ravel())
    return pl.DataFrame(dict(zip(SCHEMA, table, strict=True)), schema=SCHEMA)


def exact_neighbours(audiences: sparse.csr_array, k: int) -> tuple[np.ndarray, np.ndarray]:
    shared = _shared_listeners(audiences)
    norms = np.sqrt(shared.diagonal())
    cosines = np.minimum(shared / np.outer(norms, norms), 1)
    products = cosines @ cosines.T
    squares = products.diagonal()
    # Rounded, so that the order of a sum's terms cannot break a tie.
    distances = (squares[:, None] + squares - 2 * products).round(9)
    np.fill_diagonal(distances, np.inf)
    row, column = np.nonzero(distances <= np.partition(distances, k - 1)[:, [k - 1]])
    ranked = column[np.lexsort((distances[row, column], row))]
    nearest = ranked[np.searchsorted(row, np.arange(len(shared)))[:, None] + np.arange(k)]
    return nearest, np.take_along_axis(cosines, nearest, axis=1)


def _shared_listeners(audiences: sparse.csr_array) -> np.ndarray:
    """Listeners of many artists are cheaper to multiply as dense blocks, the others as they are."""
    listeners = audiences.T.tocsr()
    is_wide = np.diff(listeners.indptr) > listeners.shape[1] / 20
    narrow, wide = listeners[~is_wide], listeners[is_wide]
    shared = (narrow.T @ narrow).toarray().astype(np.float64)
    for start in range(0, wide.shape[0], 4096):
        block = wide[start : start + 4096].toarray()
        shared += block.T @ block
    return shared


def approximate_neighbours(
    audiences: sparse.csr_array, k: int, size: int = 256
) -> tuple[np.ndarray, np.ndarray]:
    """The same from `size` numbers for each row of S, which is never formed."""
    sizes = np.diff(audiences.indptr).astype(np.float64)
    rows, remainder = _low_rank_rows(sparse.diags_array(sizes**-0.5, dtype=np.float32) @ audiences, size)
    # What the low rank leaves out of a row adds to its distance from every other.
    index = in_cells(np.column_stack([rows, remainder]), "L2", PROBES)
    found = index.search(np.column_stack([rows, np.zeros_like(remainder)]), k + 1)[1]
    itself = np.arange(len(rows))[:, None]
    found = np.where(found < 0, itself, found)
    nearest = np.take_along_axis(found, np.argsort(found == itself, kind="stable")[:, :k], axis=1)
    shared = np.column_stack([(audiences * audiences[column]).sum(axis=1) for column in nearest.T])
    return nearest, shared / np.sqrt(sizes[:, None] * sizes[nearest])


def _low_rank_rows(unit: sparse.csr_array, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of S = unit · unitᵀ along its main directions, and the length of what each has beside them."""
    random = np.random.default_rng(0)
    basis, probes = random.standard_normal((2, unit.shape[0], size), dtype=np.float32)
    for _ in range(3):
        basis = linalg.qr(unit @ (unit.T @ basis), mode="economic")[0]
    beside = unit @ (unit.T @ (probes - basis @ (basis.T @ probes)))
    return unit @ (unit.T @ basis), np.sqrt((beside**2).mean(axis=1))
