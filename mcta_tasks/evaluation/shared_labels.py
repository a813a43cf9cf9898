"""Do similar artists share a label more often than artists drawn by chance?"""

from typing import NamedTuple

import numpy as np
import polars as pl

NEAREST = 3
CHANCE_PAIRS = 20_000


class SharedLabels(NamedTuple):
    artists: int
    similar: float
    chance: float


def shared_labels(similar: pl.DataFrame, catalogue: pl.DataFrame) -> SharedLabels | None:
    """Among artists with labels, or None if there are none. `similar` has artist, rank and neighbour."""
    rows = catalogue.select("artist", "labels").explode("labels").drop_nulls().unique()
    labels = {artist: set(words) for artist, words in rows.group_by("artist").agg("labels").iter_rows()}
    nearest = similar.filter(pl.col("rank") <= NEAREST).select("artist", "neighbour")
    pairs = [pair for pair in nearest.iter_rows() if all(artist in labels for artist in pair)]
    if not pairs:
        return None
    artists = sorted({artist for pair in pairs for artist in pair})
    drawn = np.random.default_rng(0).integers(len(artists), size=(CHANCE_PAIRS, 2))
    by_chance = [(artists[a], artists[b]) for a, b in drawn if a != b]

    def share(pairs: list[tuple[str, str]]) -> float:
        return sum(bool(labels[a] & labels[b]) for a, b in pairs) / len(pairs)

    return SharedLabels(len(artists), share(pairs), share(by_chance))
