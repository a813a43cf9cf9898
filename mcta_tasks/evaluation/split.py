"""One instant parts what the models know from what they are scored on."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import polars as pl

from mcta_tasks.errors import MctaError
from mcta_tasks.evaluation.past import IS_HIT, Past, look_back, midnight
from mcta_tasks.settings import Settings

K = 10
LIST_FOR_TASK = {"all": "for_you", "new": "discover", "new_artists": "new_artists"}
PAIR = ["user_id", "track_id"]


class NothingToScore(MctaError):
    """Nobody listened on both sides of the instant."""


@dataclass(frozen=True)
class Split:
    past: Past
    days: int
    listeners: pl.DataFrame
    """user, user_id, plays: the listeners who are scored."""
    eligible: int
    """Listeners with history and a later track. More than are scored, if those are a sample."""
    known: pl.DataFrame
    """user_id, track_id: what the scored listeners had met before."""
    later: dict[str, pl.DataFrame]
    """By task, user_id and track_id of what they went on to play, like or download."""

    @property
    def of_artists(self) -> bool:
        return "new_artists" in self.later


def split_at(
    events: pl.DataFrame, catalogue: pl.DataFrame, as_of: date, days: int, settings: Settings
) -> Split:
    past = look_back(events, catalogue, as_of, settings.score.window_days)
    time = pl.col("timestamp")
    later = events.filter(IS_HIT, time >= midnight(as_of), time < midnight(as_of + timedelta(days)))
    eligible = past.listeners.join(later, on="user_id", how="semi").sort("user")
    if eligible.is_empty() or past.plays.is_empty():
        first, last = events.select(first=time.min().dt.date(), last=time.max().dt.date()).row(0)
        raise NothingToScore(
            f"Nobody has plays both before {as_of} and in the {settings.evaluation.days} days from then, so "
            f"there is nothing to score. The logs run from {first} to {last}. "
            "Choose another --as-of or other --days."
        )
    listeners = eligible.sample(min(settings.evaluation.max_listeners, len(eligible)), seed=0).sort("user")

    def pairs(rows: pl.LazyFrame) -> pl.DataFrame:
        return rows.join(listeners.lazy(), on="user_id", how="semi").select(PAIR).unique().collect()

    known, played = pairs(events.lazy().filter(time < midnight(as_of))), pairs(later.lazy())
    new = played.join(known, on=PAIR, how="anti")
    return Split(past, days, listeners, len(eligible), known, {"all": played, "new": new})


def split_artists(events: pl.DataFrame, catalogue: pl.DataFrame, as_of: date, settings: Settings) -> Split:
    """The same, with each artist in the place of a track, so that any rival can be fitted on artists."""
    artists = catalogue.drop_nulls("artist").group_by("artist").agg(pl.col("labels").drop_nulls().first())
    artists = artists.with_columns(track_id="artist")
    split = split_at(as_artists(events, catalogue), artists, as_of, settings.evaluation.days, settings)
    return replace(split, later={"new_artists": split.later["new"]})


def as_artists(rows: pl.DataFrame, catalogue: pl.DataFrame) -> pl.DataFrame:
    named = catalogue.select("track_id", "artist").drop_nulls()
    return rows.join(named, on="track_id").with_columns(track_id="artist").drop("artist")
