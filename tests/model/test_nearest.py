import numpy as np

from mcta_tasks.model import nearest
from mcta_tasks.model.arrays import unit


def test_exact_search_finds_every_close_pair_and_the_inverted_lists_nearly_every(monkeypatch):
    rng = np.random.default_rng(0)
    vectors = unit(
        rng.normal(size=(100, 16))[rng.integers(100, size=3000)] + 0.4 * rng.normal(size=(3000, 16))
    )
    products = vectors @ vectors.T
    surely, perhaps = (set(zip(*np.nonzero(products > floor), strict=True)) for floor in (0.8001, 0.7999))
    for exact, recall in (True, 1), (False, 0.99):
        monkeypatch.setattr(nearest, "EXACT_PAIRS", products.size * exact)
        index = nearest.index_of(vectors, len(vectors))
        found = set(zip(*nearest.above(index, vectors, 0.8)[:2], strict=True))
        assert hasattr(index, "nprobe") != exact
        assert found <= perhaps and len(found & surely) >= recall * len(surely)
