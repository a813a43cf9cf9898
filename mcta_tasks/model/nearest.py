"""Searches for near vectors: exact while that is cheap, and through faiss' inverted lists beyond."""

import math
from typing import Any

import numpy as np

from mcta_tasks.model.arrays import Array, best_first

EXACT_PAIRS = 6_000_000_000
PROBES = 24
BLOCK = 512


def _faiss() -> Any:
    import faiss

    faiss.omp_set_num_threads(1)  # its results depend on the number of threads, and so would on the engine
    faiss.cvar.distance_compute_blas_threshold = 1  # without BLAS, a block takes three times as long
    return faiss


def index_of(base: Array, queries: int, exact_pairs: int = EXACT_PAIRS) -> Any:
    if len(base) * queries > exact_pairs and len(base) > 40 * PROBES:
        return in_cells(base, "INNER_PRODUCT", PROBES)
    index = _faiss().IndexFlatIP(base.shape[1])
    index.add(base)
    return index


def in_cells(base: Array, metric: str, probes: int) -> Any:
    """An index that searches only the `probes` cells nearest to a query."""
    faiss, cells = _faiss(), min(2 * math.isqrt(len(base)), len(base) // 40)
    shape = base.shape[1], getattr(faiss, f"METRIC_{metric}")
    index = faiss.IndexIVFFlat(faiss.IndexFlat(*shape), shape[0], cells, shape[1])
    index.cp.max_points_per_centroid, index.nprobe = 64, probes
    index.train(base)
    index.add(base)
    return index


def above(index: Any, queries: Array, floor: float, most: int | None = None) -> tuple[Array, Array, Array]:
    """Query, match and product for each product above `floor`: the `most` highest for each query."""
    found = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))]
    for start in range(0, len(queries) if index.ntotal else 0, BLOCK):
        starts, products, matches = index.range_search(queries[start : start + BLOCK], floor)
        sizes = np.diff(starts).astype(np.int64)
        owners = np.repeat(np.arange(start, start + len(sizes), dtype=np.int32), sizes)
        kept = slice(None) if most is None or sizes.max() <= most else _highest(starts, products, most)
        found.append((owners[kept], matches[kept].astype(np.int32), products[kept]))
    owners, matches, products = (np.concatenate(parts) for parts in zip(*found, strict=True))
    return owners, matches, products


def _highest(starts: Array, products: Array, most: int) -> Array:
    starts = starts.astype(np.int64)
    place = np.arange(len(products)) - np.repeat(starts[:-1], np.diff(starts))
    return best_first(starts, products)[place < most]
