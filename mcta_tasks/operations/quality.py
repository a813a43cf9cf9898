"""Published lists scored against the day on which they were served, beside two simple rivals."""

from collections.abc import Callable
from datetime import timedelta

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.run import Run
from mcta_tasks.model import counting
from mcta_tasks.model.measures import HIT_EVENTS, per_listener
from mcta_tasks.operations.sample import Sample
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.frames import sample_lists
from mcta_tasks.serving.history import Quality
from mcta_tasks.serving.versions import Version, list_versions

K, WEEK = 10, timedelta(7)
# A rival's chart goes this deep, to have K tracks that a listener has not heard.
DEPTH = 300
PAIR = ["user", "track"]


def score_earlier(db: Database, run: Run, sample: Callable[[], Sample]) -> list[Quality]:
    """The version that was published nearest before the run, if that is within a week."""
    for version in list_versions(db):
        if version.state == "published" and run.as_of - WEEK <= version.as_of < run.as_of:
            return score_version(db, run, version, sample())
    return []


def score_version(db: Database, run: Run, version: Version, sample: Sample) -> list[Quality]:
    """`run` is a later one, whose events include the version's day. A newcomer had no list yet."""
    events = sample.events.with_columns(pl.col("age") - (run.as_of - version.as_of).days)
    is_hit, rivals = (
        pl.col("event").is_in([tables.Event[name].value for name in HIT_EVENTS]),
        run.settings.evaluation.tuned_for("day"),
    )
    before = events.filter(pl.col("age") > 0)
    later = events.filter(is_hit, pl.col("age").is_between(-1, 0, "right")).join(
        before, on="user", how="semi"
    )
    active = later.select("user").unique()
    pairs = counting.faded(before.filter(is_hit), rivals.trending_half_life)
    popular, trending = (
        active.join(chart.sort(-pl.col("weight"), "track").head(DEPTH), how="cross")
        for chart in (
            counting.popular(pairs),
            counting.trending(pairs),
        )
    )
    heard = before.filter(pl.col("user").is_in(active["user"].implode()))
    asked = pl.concat(rows["track"] for rows in (popular, trending, later)).unique()
    known = heard.filter(pl.col("track").is_in(asked.implode()))
    new_popular, new_trending, new_later = (
        f.join(known, on=PAIR, how="anti") for f in (popular, trending, later)
    )
    fillers = new_popular.with_columns(weight=-1 / pl.col("weight"))  # below every track of their own
    history = pl.concat([counting.faded(heard.filter(is_hit), rivals.history_half_life), fillers])
    served = sample_lists(
        db, version, sample.user_ids[active["user"]], ["for_you", "discover"], K
    ).with_columns(
        user=pl.col("user_id").replace_strict(
            sample.user_ids, np.arange(len(sample.user_ids)), return_dtype=pl.Int64
        ),
        track=pl.col("track_id").replace_strict(
            *run.read(tables.TRACK_IDS, columns=["track_id", "track"]), default=-1
        ),
    )
    artists, rules = run.read(tables.SONGS, columns=["performer"])["performer"], run.settings.lists
    of_all = (_top(rival, artists, rules.for_you_artist_cap) for rival in (history, trending))
    of_new = (_top(rival, artists, rules.artist_cap) for rival in (new_popular, new_trending))
    tasks = {
        "all": (later, served.filter(list="for_you"), *of_all),
        "new": (new_later, served.filter(list="discover"), *of_new),
    }
    scores, ids = [], {"user_id": pl.col("user"), "track_id": pl.col("track")}
    for task, (truth, *lists) in tasks.items():
        for model, ranked in zip(("mcta", "history", "trending"), lists, strict=True):
            if len(
                ndcg := per_listener(ranked.select("rank", **ids), truth.select(**ids), K)["ndcg"].to_numpy()
            ):
                scores.append(Quality(version.as_of, model, task, float(ndcg.mean()), len(ndcg)))
    return scores


def _top(weights: pl.DataFrame, artists: pl.Series, cap: int) -> pl.DataFrame:
    """Under the artist cap of our own list, which costs NDCG."""
    place, artist = pl.int_range(1, pl.len() + 1), pl.col("artist")
    best = weights.sort(-pl.col("weight"), "track").filter(place.over("user") <= DEPTH)
    fits = artist.is_null() | (place.over("user", artist) <= (cap or K))
    return best.with_columns(artist=artists[best["track"]]).filter(fits).with_columns(rank=place.over("user"))
