"""Scoring with LightGBM's trees, many rows at a time, several times faster than LightGBM does.

This is QuickScorer (Lucchese et al., 2015): each test that fails rules out the leaves to its left,
and the leftmost leaf that remains is the row's. No step branches on the data, so all of it vectorises.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.kernels import kernel

LEAVES = 16
BLOCK = 256


class Forest(NamedTuple):
    """A row for each tree."""

    feature: Array
    threshold: Array
    survivors: Array
    """The leaves that remain, as bits, when the feature is above the threshold."""
    value: Array


def forest_of(model: dict[str, Any]) -> Forest:
    """From `Booster.dump_model()`."""
    shape = len(model["tree_info"]), LEAVES
    forest = Forest(
        np.zeros(shape, np.int64),
        np.full(shape, np.inf, np.float32),
        np.zeros(shape, np.uint32),
        np.zeros(shape, np.float32),
    )

    def walk(tree: int, node: dict[str, Any], first: int) -> int:
        if "leaf_value" in node:
            forest.value[tree, first] = node["leaf_value"]
            return first + 1
        middle = walk(tree, node["left_child"], first)
        threshold = np.float32(node["threshold"])
        rounded_up = float(threshold) > node["threshold"]
        forest.feature[tree, middle] = node["split_feature"]
        forest.threshold[tree, middle] = (
            np.nextafter(threshold, np.float32(-np.inf)) if rounded_up else threshold
        )
        forest.survivors[tree, middle] = (1 << LEAVES) - 1 - ((1 << middle) - (1 << first))
        return walk(tree, node["right_child"], middle)

    for tree, info in enumerate(model["tree_info"]):
        walk(tree, info["tree_structure"], 0)
    return forest


@kernel
def predict(forest: Forest, features: Array) -> Array:
    """`features` has a row for each feature."""
    scores, alive = np.zeros(features.shape[1], np.float32), np.empty(BLOCK, np.uint32)
    everything = np.uint32((1 << LEAVES) - 1)
    for first in range(0, len(scores), BLOCK):
        total = scores[first : first + BLOCK]
        for tree in range(len(forest.value)):
            for row in range(len(total)):
                alive[row] = everything
            for test in range(1, LEAVES):
                values = features[forest.feature[tree, test], first : first + BLOCK]
                threshold, survivors = forest.threshold[tree, test], forest.survivors[tree, test]
                for row in range(len(total)):
                    alive[row] &= survivors if values[row] > threshold else everything
            for row in range(len(total)):
                total[row] += forest.value[tree, trailing_zeros(alive[row])]  # type: ignore[index, call-arg]
    return scores
