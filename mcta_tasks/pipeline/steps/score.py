import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.model.history import history_of
from mcta_tasks.model.popularity import around_the_clock, tally
from mcta_tasks.model.scores import DAY, in_order, track_scores
from mcta_tasks.pipeline.parsed import track_numbers, unpack_log
from mcta_tasks.pipeline.run import Run


def score(run: Run, chunk: int) -> tuple[pl.DataFrame, ...]:
    track_ids = run.read(tables.TRACK_IDS)["track_id"]
    log = run.scan_log(run.past_sources, chunk).collect()
    listeners, (starts, records) = unpack_log(log, run.settings.exclude.dates, run.instant)
    track, ms, event = track_numbers(records, track_ids), records["ms"].copy(), records["event"].copy()
    rows = in_order(starts, track, ms, event, records["repeat"])
    starts = np.searchsorted(rows, starts)  # no row has left its listener's stretch
    age = int(run.instant.timestamp()) - ms[rows] // 1000
    pairs, events = track_scores(starts, track[rows], age, event[rows], len(track_ids), run.settings.score)

    voter = ~(around_the_clock(events) & run.settings.score.screen_accounts)
    tallies = tally(pairs, history_of(pairs, events), voter, len(track_ids))
    heard = np.flatnonzero(tallies.any(axis=1))
    by_day = np.bincount((events.age - 1) // DAY)
    days = np.flatnonzero(by_day)
    return (
        listeners.with_columns(events=np.diff(events.starts), pairs=np.diff(pairs.starts), voter=voter),
        pl.DataFrame({name: getattr(events, name) for name in tables.EVENTS.schema}),
        pl.DataFrame({name: getattr(pairs, name) for name in tables.SCORES.schema}),
        pl.DataFrame({"day": np.datetime64(run.as_of) - 1 - days, "events": by_day[days]}),
        pl.DataFrame(np.column_stack([heard, tallies[heard]]), list(tables.TALLIES.schema), orient="row"),
    )
