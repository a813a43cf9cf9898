"""Published lists scored against the day on which they were served, beside two simple rivals."""

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.model.measures import HIT_EVENTS, per_listener
from mcta_tasks.pipeline.run import Run
from mcta_tasks.pipeline.sample import Sample
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.frames import sample_lists
from mcta_tasks.serving.history import Quality
from mcta_tasks.serving.versions import Version

K = 10
HALF_LIFE_DAYS = 14
# A rival's chart goes this deep, to have K tracks that a listener has not heard.
DEPTH = 300
PAIR = ["user_id", "track_id"]


def score_version(db: Database, run: Run, version: Version, sample: Sample) -> list[Quality]:
    """`run` is a later one, whose events include the version's day."""
    days = pl.col("age") - (run.as_of - version.as_of).days
    heard, later = _heard_and_later(
        sample.events.select("event", user_id="user", track_id="track", days=days)
    )
    active, played = later.select("user_id").unique(), heard.filter(pl.col("weight") > 0)
    popular = active.join(_chart(played, pl.len()), how="cross")
    trending = active.join(_chart(played, pl.col("weight").clip(0, 1).sum()), how="cross")
    heard = heard.join(active, on="user_id", how="semi")
    new_popular, new_trending, new_later = (
        f.join(heard, on=PAIR, how="anti") for f in (popular, trending, later)
    )
    fillers = new_popular.with_columns(weight=-1 / pl.col("weight"))  # below every track of their own
    history = pl.concat([heard.filter(pl.col("weight") > 0), fillers])
    served = sample_lists(db, version, sample.user_ids[active["user_id"]]).with_columns(
        _numbered("user_id", sample.user_ids, pl.Int64),
        _numbered("track_id", run.read(tables.TRACK_IDS)["track_id"], pl.Int32),
    )
    tasks = {
        "all": (later, served.filter(list="for_you"), _ranked(history), _ranked(trending)),
        "new": (new_later, served.filter(list="discover"), _ranked(new_popular), _ranked(new_trending)),
    }
    scores = []
    for task, (truth, *lists) in tasks.items():
        for model, ranked in zip(("mcta", "history", "trending"), lists, strict=True):
            if len(ndcg := per_listener(ranked, truth, K)["ndcg"].to_numpy()):
                scores.append(Quality(version.as_of, model, task, float(ndcg.mean()), len(ndcg)))
    return scores


def _numbered(name: str, ids: pl.Series, kind: type[pl.DataType]) -> pl.Expr:
    return pl.col(name).replace_strict(ids, np.arange(len(ids)), default=-1, return_dtype=kind)


def _heard_and_later(events: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each pair's faded plays before the day, and the pairs of the day itself. A newcomer had no list yet."""
    faded = 0.5 ** (pl.col("days") / HALF_LIFE_DAYS) * (pl.col("event") == tables.Event.play.value)
    heard = events.filter(pl.col("days") > 0).group_by(PAIR).agg(weight=faded.sum().round(12))
    hit = pl.col("event").is_in([tables.Event[name].value for name in HIT_EVENTS])
    later = events.filter(hit, pl.col("days").is_between(-1, 0, "right")).select(PAIR)
    return heard, later.join(heard.select("user_id").unique(), on="user_id", how="semi")


def _chart(played: pl.DataFrame, worth: pl.Expr) -> pl.DataFrame:
    tracks = played.group_by("track_id").agg(weight=worth.cast(pl.Float64).round(6))
    return tracks.sort(-pl.col("weight"), "track_id").head(DEPTH)


def _ranked(weights: pl.DataFrame) -> pl.DataFrame:
    ordered = weights.sort(-pl.col("weight"), "track_id")
    return ordered.with_columns(rank=pl.int_range(1, pl.len() + 1).over("user_id"))
