"""What outlasts an erasure, so that the next run need not start from nothing."""

from dataclasses import replace

import polars as pl

from mcta_tasks.engine.erasures import Erasures, keep
from mcta_tasks.engine.heard import gather_heard
from mcta_tasks.engine.packed_logs import heard_in
from mcta_tasks.engine.parsed_files import (
    PARSED,
    LogFile,
    read_impressions,
    read_log_rows,
    read_names,
    write_log,
)
from mcta_tasks.engine.run import Run
from mcta_tasks.engine.saved_runs import save
from mcta_tasks.engine.workers import spread
from mcta_tasks.settings import Settings
from mcta_tasks.store import open_place
from mcta_tasks.tables import HASHES


def carry_over(run: Run, erasures: Erasures) -> None:
    """Rewrite the run's parsed files that have a forgotten listener, and keep all that has none."""
    calls = [(run.settings, log, erasures) for log in run.logs]
    logs = tuple(spread(run.settings, "Rewrite parsed log files", _without, calls))
    unchanged = [log for log, before in zip(logs, run.logs, strict=True) if log == before]
    kept = {_renamed(file.folder, erasures): file.folder for file in (*unchanged, run.tracks_file) if file}
    if logs == run.logs:
        heard = run.heard
        kept[_renamed(heard.folder, erasures)] = heard.folder
    else:
        heard = gather_heard(run.settings, erasures, logs, run.tracks_file)
    after = replace(run, logs=logs, heard=heard, erasures=erasures.key, kept={}, _jobs={})
    # A weekly model has no listener's rows, and stays until its next training.
    for name, step in run.plan.items():
        for old, new in zip(run.jobs(name), after.jobs(name), strict=False):
            if (step.weekly or logs == run.logs) and old.manifest():
                kept[new.folder] = old.folder
    keep(run.store, replace(erasures, kept=kept))
    save(replace(after, kept=kept))


def _renamed(folder: str, erasures: Erasures) -> str:
    return erasures.folder(PARSED, folder.rpartition("-")[2])


def _without(settings: Settings, log: LogFile, erasures: Erasures) -> LogFile:
    store, everyone = open_place(settings.store_url), (0, HASHES - 1)
    rows, shown = (
        read_log_rows(store, [log], everyone),
        read_impressions(store, [log] if log.shown else [], everyone),
    )
    left, still_shown = erasures.drop(rows), erasures.drop(shown)
    if len(left) + len(still_shown) == len(rows) + len(shown):
        return log
    folder, names = _renamed(log.folder, erasures), read_names(store, [log]).collect()
    logged = names.filter(pl.any_horizontal(pl.col("artist", "title").is_not_null()))
    heard = heard_in(left, names["track_id"].unique(maintain_order=True))
    facts = {name: getattr(log, name) for name in ("digests", "addresses", "rows", "left_out")}
    receipt = write_log(store, folder, left, still_shown, logged, heard, facts)
    return LogFile(folder, **receipt, first=min(receipt["days"], default=log.first))
