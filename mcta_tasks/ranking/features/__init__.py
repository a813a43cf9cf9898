"""What the rankers know of a listener and a candidate."""

import numpy as np

from mcta_tasks.model.arrays import Array, starts_where
from mcta_tasks.model.kernels import tight_kernel
from mcta_tasks.ranking import declared
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates, Feature

FEATURES: dict[str, Feature] = declared(
    __name__,
    "FEATURE",
    "together",
    "artist",
    "factors",
    "track",
    "listener",
    "around",
    "missed",
    "lead",
    "history",
    "sequence",
    "manner",
    "saved",
    "release",
)
KINDS = ("new", "familiar")
COLUMNS = {kind: [name for f in FEATURES.values() if kind in f.kinds for name in f.columns] for kind in KINDS}
BLOCK = 256


def features_of(batch: Batch, candidates: Candidates) -> dict[str, tuple[Array, Array]]:
    """For each kind of candidate: their rows, and a matrix with a row for each of its COLUMNS."""
    masks = {"new": candidates.pair < 0, "familiar": candidates.pair >= 0}
    rows = {kind: np.flatnonzero(mask) for kind, mask in masks.items()}
    found = {kind: np.zeros((len(COLUMNS[kind]), len(rows[kind])), np.float32) for kind in KINDS}
    # A feature is worked out only for the kinds that see it.
    seen: dict[tuple[str, ...], Candidates] = {
        (kind,): candidates.take(starts_where(candidates.starts, masks[kind]), rows[kind]) for kind in KINDS
    }
    for name, feature in FEATURES.items():
        if feature.source in batch.settings.ranker.without:
            continue
        own = seen.get(feature.kinds, candidates)
        table, index = feature.values(batch, own)
        table = np.ascontiguousarray(table, np.float32).reshape(len(table), len(feature.columns))
        index = (
            np.arange(len(own.track), dtype=np.int32) if index is None else index.astype(np.int32, copy=False)
        )
        for kind in feature.kinds:
            first = COLUMNS[kind].index(next(iter(feature.columns)))
            wanted = index.take(rows[kind]) if own is candidates else index
            if wanted.max(initial=-1) >= len(table):
                raise IndexError(f"The feature {name} has too few rows.")
            copy_across(table, wanted, found[kind][first : first + table.shape[1]])
    return {kind: (rows[kind], found[kind]) for kind in KINDS}


@tight_kernel
def copy_across(table: Array, index: Array, features: Array) -> None:
    """features = table[index].T, a cacheful at a time. An index of -1 is passed over."""
    for first in range(0, len(index), BLOCK):
        rows = index[first : first + BLOCK]
        for feature in range(len(features)):
            values = features[feature, first : first + BLOCK]
            for n in range(len(rows)):
                if rows[n] >= 0:
                    values[n] = table[np.uint32(rows[n]), feature]
