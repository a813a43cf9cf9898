"""How well lists foretold what was played later. A track counts once, however often it was played."""

import numpy as np
import polars as pl

MEASURES = ("ndcg", "precision", "recall", "f1")
HIT_EVENTS = ("play", "like", "download")


def per_listener(lists: pl.DataFrame, later: pl.DataFrame, k: int) -> pl.DataFrame:
    """Each measure of the top `k`, for every listener in `later`, sorted by `user_id`.

    `lists` has user_id, rank (from 1) and track_id; `later` has user_id and track_id.
    A listener with no list scores 0, and the places that a short list leaves empty are misses.
    """
    later = later.select("user_id", "track_id").unique()
    wanted = later.group_by("user_id").len().sort("user_id").with_row_index("row")
    found = (
        lists.filter(pl.col("rank") <= k)
        .join(later, on=["user_id", "track_id"], how="semi")
        .group_by("user_id", "track_id")
        .agg(pl.col("rank").min())
        .join(wanted, on="user_id")
    )
    hit = np.zeros((len(wanted), k))
    hit[found["row"].to_numpy(), found["rank"].to_numpy() - 1] = 1
    hits, relevant = hit.sum(axis=1), wanted["len"].to_numpy()
    discount = 1 / np.log2(np.arange(k) + 2)
    return wanted.select("user_id").with_columns(
        ndcg=hit @ discount / discount.cumsum()[np.minimum(relevant, k) - 1],
        precision=hits / k,
        recall=hits / relevant,
        f1=2 * hits / (k + relevant),
    )


def coverage(lists: pl.DataFrame, tracks_in_window: int, k: int) -> float:
    """Distinct tracks in anyone's top `k`, as a share of the tracks in the window."""
    return lists.filter(pl.col("rank") <= k)["track_id"].n_unique() / max(tracks_in_window, 1)


def bootstrap_interval(values: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, float]:
    """A 95% interval of the mean. Give it each listener's difference between two models to pair them."""
    weights = np.ones(len(values)) if weights is None else weights
    random = np.random.default_rng(0)
    draws = (random.integers(len(values), size=len(values)) for _ in range(2000))
    low, high = np.quantile([values[i] @ weights[i] / weights[i].sum() for i in draws], [0.025, 0.975])
    return float(low), float(high)
