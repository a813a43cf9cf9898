"""A model's lists, measured against what was played later."""

from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from mcta_tasks.evaluation.split import PAIR, K, Split
from mcta_tasks.model.measures import MEASURES, bootstrap_interval, coverage, per_listener


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Scores:
    """Each date counts the same in every mean. A task on which nobody has a later track has no rows."""

    curves: pl.DataFrame
    """as_of, task, k, each measure, coverage."""
    listeners: pl.DataFrame
    """as_of, task, user_id, heavy, and the ndcg, popularity and artists of their top K."""
    seconds: list[float]

    def __add__(self, other: Scores) -> Scores:
        curves, listeners = self.curves.vstack(other.curves), self.listeners.vstack(other.listeners)
        return Scores(curves, listeners, self.seconds + other.seconds)

    @property
    def tasks(self) -> list[str]:
        return self.curves["task"].unique().sort().to_list()

    def on(self, tasks: list[str]) -> Scores:
        curves, listeners = (
            rows.filter(pl.col("task").is_in(tasks)) for rows in (self.curves, self.listeners)
        )
        return Scores(curves, listeners, self.seconds)

    def curve(self, task: str) -> pl.DataFrame:
        """A row for each k, averaged over the dates."""
        rows = self.curves.filter(task=task)
        return rows.group_by("task", "k").agg(pl.col(*MEASURES, "coverage").mean()).sort("k")

    def mean(self, task: str, column: str = "ndcg", **only: bool) -> float | None:
        by_date = self.listeners.filter(task=task, **only).group_by("as_of").agg(pl.mean(column))
        return by_date.sort("as_of").select(pl.mean(column)).item()

    def ndcg(self, task: str, minus: Scores | None = None) -> Estimate:
        """NDCG@K, or its paired difference from another model's. A listener is drawn with all their dates."""
        rows = self.listeners.filter(task=task)
        value = rows["ndcg"] - (minus.listeners.filter(task=task)["ndcg"] if minus else 0)
        rows = rows.with_columns(value=value, weight=1 / pl.len().over("as_of"))
        weight = pl.col("weight")
        means = weight.sum(), pl.col("value").dot(weight) / weight.sum()
        by_listener = rows.group_by("user_id").agg(means).sort("user_id")
        values, weights = by_listener["value"].to_numpy(), by_listener["weight"].to_numpy()
        return Estimate(values @ weights / weights.sum(), *bootstrap_interval(values, weights))


def score_lists(lists: dict[str, pl.DataFrame], split: Split, seconds: float) -> Scores:
    """`lists` has user_id, rank and track_id for each task."""
    curves, listeners = [], []
    for task, later in split.later.items():
        if later.is_empty():
            continue
        top, labels = _top(lists[task], task, split), {"as_of": split.past.as_of, "task": task}
        for k in range(1, K + 1):
            measured = per_listener(top, later, k)
            means = measured.select(MEASURES).mean().row(0, named=True)
            curves.append(labels | {"k": k, **means, "coverage": coverage(top, len(split.past.tracks), k)})
        described = _described(measured, top, split)
        listeners.append(described.with_columns(pl.lit(value).alias(name) for name, value in labels.items()))
    return Scores(pl.DataFrame(curves), pl.concat(listeners), [] if split.of_artists else [seconds])


def _top(lists: pl.DataFrame, task: str, split: Split) -> pl.DataFrame:
    lists = lists.join(split.later[task], on="user_id", how="semi")
    if task != "all":
        lists = lists.join(split.known, on=PAIR, how="anti")
    ranked = lists.select(*PAIR, pl.col("rank").rank("ordinal").over("user_id"))
    return ranked.filter(pl.col("rank") <= K).sort("user_id", "rank")


def _described(measured: pl.DataFrame, top: pl.DataFrame, split: Split) -> pl.DataFrame:
    """A track with no known artist counts as an artist of its own."""
    artist = pl.col("artist")
    traits = (
        top.join(split.past.tracks, on="track_id", how="left")
        .group_by("user_id")
        .agg(
            popularity=pl.col("listeners").fill_null(0).mean() / len(split.past.listeners),
            artists=artist.drop_nulls().n_unique() + artist.null_count(),
        )
    )
    heavy = split.listeners.select("user_id", heavy=pl.col("plays") > pl.col("plays").median())
    joined = measured.select("user_id", "ndcg").join(heavy, on="user_id")
    return joined.join(traits, on="user_id", how="left").sort("user_id")
