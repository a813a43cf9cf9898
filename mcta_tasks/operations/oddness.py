"""Whether a day is unlike the days before it.

A day is a few shares, each of which a broken feed pushes towards 1. Every listener counts once in them.
"""

import math
from collections.abc import Iterable
from datetime import date, timedelta

import polars as pl

from mcta_tasks.gates.figures import Figures
from mcta_tasks.gates.last_day import FEWEST_USUAL_DAYS, USUAL_DAYS
from mcta_tasks.tables import Event

# Impressions are no listening, and are not among a run's events.
KINDS = [kind for kind in Event if kind != Event.impression]
TRAITS = {
    "strangers": "unknown listeners took the place of the usual ones",
    "new_tracks": "the tracks had never been heard before",
    "copies": "events were copies of one another",
    **{kind.name: f"the events were of the kind `{kind.name}`" for kind in KINDS},
}
# Among n listeners, chance can move a share by about this ÷ √n.
CHANCE = 1.8
# A share that is usually above this has no room to rise.
CEILING = 0.8


def oddness(events: pl.DataFrame, as_of: date, days: Iterable[date]) -> Figures:
    """The largest rise of a share on any of `days`, as a part of the way from its usual value to 1."""
    agos = sorted(((as_of - day).days for day in days), reverse=True)
    shares = _shares(events, max(agos, default=0) + USUAL_DAYS)
    found: list[tuple[float, int, str]] = []
    for ago in agos:
        day, before = (
            shares.filter(ago=ago),
            shares.filter(pl.col("ago").is_between(ago + 1, ago + USUAL_DAYS)),
        )
        if day.is_empty() or len(before) < FEWEST_USUAL_DAYS:
            continue
        seen, usual = day.row(0, named=True), before.median().row(0, named=True)
        # A launch brings strangers too, but the usual listeners stay.
        absent = 1 - seen["listeners"] * (1 - seen["strangers"]) / usual["listeners"]
        seen["strangers"] = min(seen["strangers"], absent)
        listeners = usual["listeners"] * min(1, seen["events"] / usual["events"])
        for trait in TRAITS:
            rise = (seen[trait] - usual[trait]) / (1 - usual[trait]) if usual[trait] < CEILING else 0
            found.append((rise if rise > CHANCE / math.sqrt(listeners) else 0, ago, trait))
    if not found:
        return {"oddness": None}
    rise, ago, trait = max(found)
    return {"oddness": round(rise, 4), "odd_day": str(as_of - timedelta(int(ago))), "oddity": TRAITS[trait]}


def _shares(events: pl.DataFrame, days: int) -> pl.DataFrame:
    """A row for each of the last days that has events. Yesterday is 1 day ago."""
    ago, event = pl.col("ago"), pl.col("event")
    dated = events.lazy().with_columns(ago=pl.col("age").ceil().cast(pl.Int32))
    recent = dated.filter(ago <= days)

    def with_first_day(rows: pl.LazyFrame, key: str) -> pl.LazyFrame:
        return rows.join(dated.group_by(key).agg(first=ago.max()), on=key)

    by_listener = recent.group_by("ago", "user").agg(
        *((event == kind.value).mean().alias(kind.name) for kind in KINDS),
        events=pl.len(),
        copies=1 - (pl.col("track").cast(pl.Int64) * len(Event) + event).n_unique() / pl.len(),
    )
    listeners = (
        with_first_day(by_listener, "user")
        .group_by("ago")
        .agg(
            pl.mean("copies", *(kind.name for kind in KINDS)),
            pl.sum("events"),
            listeners=pl.len(),
            strangers=(pl.col("first") == ago).mean(),
        )
    )
    # By tracks and not by plays, so that a hit album is only a dozen.
    tracks = with_first_day(recent.select("ago", "track").unique(), "track").group_by("ago")
    return listeners.join(tracks.agg(new_tracks=(pl.col("first") == ago).mean()), on="ago").collect()
