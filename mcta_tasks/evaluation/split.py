"""One instant parts what the models know from what they are scored on."""

from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from mcta_tasks.errors import MctaError
from mcta_tasks.evaluation.past import IS_HIT, Past, look_back, midnight
from mcta_tasks.settings import Settings

K = 10
TASKS = ("all", "new")
PAIR = ["user_id", "track_id"]


@dataclass(frozen=True)
class Split:
    past: Past
    listeners: pl.DataFrame
    """user, user_id, plays: the listeners who are scored."""
    eligible: int
    """Listeners with history and a later track. More than are scored, if those are a sample."""
    known: pl.DataFrame
    """user_id, track_id: what the scored listeners had met before."""
    later: dict[str, pl.DataFrame]
    """By task, user_id and track_id of what they went on to play, like or download."""


def split_at(events: pl.DataFrame, catalogue: pl.DataFrame, as_of: date, settings: Settings) -> Split:
    days, most = settings.evaluation.days, settings.evaluation.max_listeners
    past = look_back(events, catalogue, as_of, settings.score.window_days)
    time = pl.col("timestamp")
    later = events.filter(IS_HIT, time >= midnight(as_of), time < midnight(as_of + timedelta(days)))
    eligible = past.listeners.join(later, on="user_id", how="semi").sort("user")
    if eligible.is_empty() or past.plays.is_empty():
        first, last = events.select(first=time.min().dt.date(), last=time.max().dt.date()).row(0)
        raise MctaError(
            f"Nobody has plays both before {as_of} and in the {days} days from then, so there is nothing to "
            f"score. The logs run from {first} to {last}. Choose another --as-of or other --days."
        )
    listeners = eligible.sample(min(most, len(eligible)), seed=0).sort("user")

    def pairs(rows: pl.LazyFrame) -> pl.DataFrame:
        return rows.join(listeners.lazy(), on="user_id", how="semi").select(PAIR).unique().collect()

    known, played = pairs(events.lazy().filter(time < midnight(as_of))), pairs(later.lazy())
    new = played.join(known, on=PAIR, how="anti")
    return Split(past, listeners, len(eligible), known, {"all": played, "new": new})
