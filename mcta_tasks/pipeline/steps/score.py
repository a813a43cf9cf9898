import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.model.history import history_of
from mcta_tasks.model.popularity import tally
from mcta_tasks.model.scores import in_order, track_scores
from mcta_tasks.model.standing import days_of, standing_of
from mcta_tasks.pipeline.parsed import track_numbers, unpack_log
from mcta_tasks.pipeline.run import Run


def score(run: Run, chunk: int) -> tuple[pl.DataFrame, ...]:
    track_ids = run.read(tables.TRACK_IDS)["track_id"]
    log = run.read_log(run.past_sources, chunk)
    listeners, (starts, records) = unpack_log(log, run.settings.exclude.dates, run.instant)
    track, ms, event = track_numbers(records, track_ids), records["ms"].copy(), records["event"].copy()
    rows = in_order(starts, track, ms, event, records["repeat"])
    starts = np.searchsorted(rows, starts)  # no row has left its listener's stretch
    age = int(run.instant.timestamp()) - ms[rows] // 1000
    pairs, events = track_scores(starts, track[rows], age, event[rows], len(track_ids), run.settings.score)

    active, around_the_clock, heard, hours = days_of(events, run.settings.score.window_days)
    active[around_the_clock & run.settings.score.screen_accounts] = 0
    # Which standing gives a say depends on all the chunks, so each is tallied apart.
    history, standings, tallied = history_of(pairs, events), standing_of(active), [tables.TALLIES.empty()]
    for standing in np.unique(standings[standings > 0]):
        tallies = tally(pairs, history, standings == standing, len(track_ids))
        played = np.flatnonzero(tallies.any(axis=1))
        rows = np.column_stack([np.full(len(played), standing), played, tallies[played]])
        tallied.append(pl.DataFrame(rows, tables.TALLIES.schema, orient="row"))
    day = np.datetime64(run.as_of) - 1 - np.arange(len(heard))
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
