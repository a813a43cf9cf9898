"""Each listener's events in order, their score for each track, and what they add to its tallies."""

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.run import Run
from mcta_tasks.engine.step import Step
from mcta_tasks.gates.figures import Figures, Totals, ratio
from mcta_tasks.gates.last_day import days_figures
from mcta_tasks.model.arrays import column
from mcta_tasks.model.history import history_of
from mcta_tasks.model.popularity import tally
from mcta_tasks.model.scores import track_scores
from mcta_tasks.model.standing import STANDINGS, days_of, standing_of
from mcta_tasks.steps.arrays import read_log


def score(given: Inputs, chunk: int) -> tuple[pl.DataFrame, ...]:
    tracks, (listeners, log) = given.rows(tables.SONGS), read_log(given, chunk)
    track_of = column(given.read(tables.TRACK_IDS, columns=["track"]), "track")
    pairs, events = track_scores(log, track_of, given.settings.score)

    active, around_the_clock, heard, hours = days_of(events, given.settings.score.window_days)
    active = np.where(around_the_clock, 0, active)
    if not given.settings.score.screen_accounts:
        active[:] = STANDINGS[-1]
    # Which standing gives a say depends on all the chunks, so each is tallied apart.
    history, standings, tallied = history_of(pairs, events), standing_of(active), [tables.TALLIES.empty()]
    for standing in np.unique(standings[standings > 0]):
        tallies = tally(pairs, history, standings == standing, tracks)
        played = np.flatnonzero(tallies.any(axis=1))
        rows = np.column_stack([np.full(len(played), standing), played, tallies[played]])
        tallied.append(pl.DataFrame(rows, tables.TALLIES.schema, orient="row"))
    day = np.datetime64(given.as_of) - np.arange(1, 1 + len(heard)).astype("timedelta64[D]")
    days = pl.DataFrame({"day": day, "listeners": heard, "hours": hours.reshape(-1, 24)[:, ::-1].copy()})
    return (
        listeners.with_columns(
            events=np.diff(events.starts), pairs=np.diff(pairs.starts), active_days=active
        ),
        pl.DataFrame({name: getattr(events, name) for name in tables.EVENTS.schema}),
        pl.DataFrame({name: getattr(pairs, name) for name in tables.SCORES.schema}),
        days.filter(heard > 0),
        pl.concat(tallied),
    )


def counts(given: Inputs, chunk: int, made: dict[str, pl.DataFrame]) -> Totals:
    logged, _ = given.log(chunk, newest_only=True)
    return {"lost": len(logged.join(made["listeners"], on="user_id", how="anti"))}


def figures(run: Run, totals: Totals) -> dict[str, Figures]:
    kept = ratio(totals["rows"]["events"], sum(run.days.values()))
    return {
        "listeners": {"lost": totals["lost"]},
        "events": {"kept_share": kept, "dropped_share": None if kept is None else round(1 - kept, 4)},
        "days": days_figures(run, totals["rows"]["listeners"]),
    }


STEP = Step(
    score,
    "Score each listener's tracks",
    files=("logs",),
    reads=(tables.TRACK_IDS, tables.SONGS),
    settings=("score",),
    writes=(tables.LISTENERS, tables.EVENTS, tables.SCORES, tables.DAYS, tables.TALLIES),
    chunked=True,
    counts=counts,
    figures=figures,
)
