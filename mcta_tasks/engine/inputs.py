"""All that a step's work may read: what it declared, and so what its key covers."""

from collections.abc import Callable, Collection
from datetime import date, datetime, timedelta
from typing import Any

import polars as pl

from mcta_tasks.engine.heard import read_heard
from mcta_tasks.engine.packed_logs import unpack_log
from mcta_tasks.engine.parsed_files import read_impressions, read_log_rows, scan_tracks
from mcta_tasks.engine.run import Job, Run
from mcta_tasks.model.arrays import Ragged
from mcta_tasks.tables import HASHES, RIGHTS, Table

_shared: dict[tuple[datetime, str], Any] = {}
"""What the chunks of one job share, for the latest job in this process."""


class Inputs:
    def __init__(self, job: Job) -> None:
        self._job, self._run, self._tables = job, (run := job.run), job.step.reads
        self.settings = run.settings.only(job.step.settings)
        self.as_of, self.instant, self.chunks, self.hashes = run.as_of, run.instant, run.chunks, run.hashes
        self.arm, self.serves = run.arm, run.serves

    def read(self, table: Table, chunk: int | None = None, columns: list[str] | None = None) -> pl.DataFrame:
        return self._declared(table, self._tables).read(table, chunk, columns)

    def rows(self, table: Table) -> int:
        return self._declared(table, self._tables).rows(table)

    def shared[T](self, work: Callable[[Inputs], T]) -> T:
        """What a step makes of its global inputs. A worker that takes several chunks makes it once."""
        found = _shared.get(key := (self._run.started, self._job.folder))
        if found is None:
            forget_shared()
            found = _shared[key] = work(self)
        return found

    def made_as_of(self, table: Table) -> date:
        return self._declared(table, self._tables).job_of(table).run.as_of

    def log(self, chunk: int, newest_only: bool = False) -> tuple[pl.DataFrame, Ragged]:
        return read_log(self._declared("logs", self._job.step.files), chunk, newest_only)

    def impressions(self, chunk: int, days: int) -> tuple[pl.DataFrame, Ragged]:
        """Those of the last days, as `log` gives events."""
        run, since = self._declared("impressions", self._job.step.files), self.instant - timedelta(days)
        logs = [log for log in run.logs if max(log.shown, default="") >= str(since.date())]
        rows = read_impressions(run.store, logs, run.hashes(chunk))
        return unpack_log(rows, run.settings.exclude.dates, run.instant, since)

    def heard(self) -> pl.DataFrame:
        """The recordings heard before the as-of date, by id, with all that names them."""
        run = self._declared("names", self._job.step.files)
        return read_heard(run.store, run.heard, run.instant)

    def heard_with_rights(self) -> pl.DataFrame:
        run = self._declared("tracks", self._job.step.files)
        return read_heard(run.store, run.heard, run.instant, list(RIGHTS))

    def tracks_file(self) -> pl.LazyFrame:
        run = self._declared("tracks", self._job.step.files)
        return scan_tracks(run.store, run.tracks_file)

    def _declared(self, wanted: Table | str, among: Collection[Table | str]) -> Run:
        if wanted not in among:
            name = wanted if isinstance(wanted, str) else wanted.name
            raise LookupError(f"The step {self._job.step.name} reads {name}, and does not declare it.")
        return self._run


def forget_shared() -> None:
    _shared.clear()


def read_log(run: Run, chunk: int | None = None, newest_only: bool = False) -> tuple[pl.DataFrame, Ragged]:
    """The listeners of a chunk, or all, and their events before the as-of date, less what is excluded."""
    logs, exclude = run.past_logs[-1:] if newest_only else run.past_logs, run.settings.exclude
    rows = read_log_rows(run.store, logs, (0, HASHES - 1) if chunk is None else run.hashes(chunk))
    rows = rows.filter(~pl.col("user_id").is_in(exclude.accounts)) if exclude.accounts else rows
    return unpack_log(rows, exclude.dates, run.instant)
