"""A run is a function of its logs, settings, erasures and as-of date. A job is one step of it."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from mcta_tasks.code_stamp import code_stamp
from mcta_tasks.engine import calendar
from mcta_tasks.engine.arms import are_in
from mcta_tasks.engine.parsed_files import HeardFile, LogFile, TracksFile, events_by_day
from mcta_tasks.engine.step import Plan, Step, maker_of, makers_of
from mcta_tasks.errors import Damaged
from mcta_tasks.model.arrays import Array
from mcta_tasks.settings import Settings
from mcta_tasks.settings.experiment import Experiment
from mcta_tasks.store import Place, open_place
from mcta_tasks.store.checked import read_frame
from mcta_tasks.store.keys import key_of
from mcta_tasks.store.receipts import read_receipt, sizes_under
from mcta_tasks.tables import HASHES, Table

OUTPUTS, RUNS = "steps", "runs"
# Even a small log is split, so that a second core has work.
FEWEST_CHUNKS = 2


@dataclass(frozen=True)
class Occasion:
    """What the gates know beside the logs. It changes no list."""

    today: date | None = None
    """The day on which a run was started with no as-of date."""
    whole_before: date | None = None
    """The logs must be whole up to this day. Those of an export may stop at any hour."""
    served: date | None = None
    """The as-of date of the current version. The days from then on have yet to be accepted."""


@dataclass(frozen=True)
class Run:
    plan: Plan
    settings: Settings
    as_of: date
    logs: tuple[LogFile, ...]
    """Every log file, those with only later events included."""
    tracks_file: TracksFile | None
    heard: HeardFile
    erasures: str
    """The mark of the erasures that it obeys."""
    waivers: Mapping[str, str]
    """The reason for each waived check."""
    occasion: Occasion
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    id: str = ""
    """Its name in the store, once it is saved there."""
    experiment: Experiment = Experiment()
    """Only a run that is to be served has one."""
    arm: str | None = None
    """If it is the part of a run that makes one arm's lists, with that arm's settings."""
    kept: Mapping[str, str] = field(default_factory=dict)
    """As in `Erasures`."""
    _jobs: dict[str, Job] = field(default_factory=dict, compare=False, repr=False)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Run, tuple(getattr(self, f.name) for f in fields(self) if f.name != "_jobs")

    @property
    def instant(self) -> datetime:
        return datetime.combine(self.as_of, time(), UTC)

    @property
    def store(self) -> Place:
        return open_place(self.settings.store_url)

    def job(self, name: str) -> Job:
        if name not in self._jobs:
            step = self.plan[name]
            self._jobs[name] = Job(self._on_monday if step.weekly else self, step)
        return self._jobs[name]

    @cached_property
    def arms(self) -> dict[str, Run]:
        """Control first. There are none with no experiment, or within an arm."""
        own = {} if self.arm else self.experiment.arms
        settings = {name: self.settings.of_arm(arm) for name, arm in own.items()}
        return {
            name: replace(self, arm=name, settings=settings.get(name, self.settings), _jobs={})
            for name in self.experiment.shares
            if own
        }

    def serves(self, user_ids: pl.Series) -> Array:
        """Which of these listeners it makes lists for."""
        return are_in(self.experiment, self.arm, user_ids) if self.arm else np.ones(len(user_ids), bool)

    def serving(self, user_id: str) -> Run:
        """The listener's arm, or with no experiment the run itself."""
        return next((arm for arm in self.arms.values() if arm.serves(pl.Series([user_id]))[0]), self)

    def jobs(self, *names: str) -> list[Job]:
        """These steps' jobs in all arms. One that arms share comes once, since its key is the same."""
        jobs: dict[str, Job] = {}
        for name in names:
            for run in self._makers(self.plan[name]) + list(self.arms.values()):
                jobs.setdefault(run.job(name).key, run.job(name))
        return list(jobs.values())

    def _makers(self, step: Step) -> list[Run]:
        """The runs whose outputs of a step make up this one's."""
        return list(self.arms.values()) if step.by_arm and self.arms else [self]

    @cached_property
    def _on_monday(self) -> Run:
        day = calendar.model_day(self.days, self.as_of) if self.settings.embedding.weekly else self.as_of
        return self if day == self.as_of else self.on(day)

    def on(self, day: date) -> Run:
        return replace(self, as_of=day, _jobs={})

    def job_of(self, table: Table) -> Job:
        return self.job(maker_of(self.plan, table).name)

    def jobs_behind(self, names: Iterable[str], stop: Callable[[Job], object] | None = None) -> list[Job]:
        """These steps' jobs, and all that those need, but not what a job at which to `stop` needs."""
        jobs, wanted = dict[str, Job](), self.jobs(*names)
        while wanted:
            if (job := wanted.pop()).key not in jobs:
                jobs[job.key] = job
                wanted += [] if stop and stop(job) else job.inputs
        return list(jobs.values())

    @property
    def own_folders(self) -> list[str]:
        """Where the store has its parsed files and its own record."""
        return [
            *(file.folder for file in (*self.logs, self.tracks_file, self.heard) if file),
            f"{RUNS}/{self.id}",
        ]

    @cached_property
    def folders(self) -> list[str]:
        """All that it may read or write in the store."""
        return sorted({*self.own_folders, *(job.folder for job in self.jobs_behind(self.plan))})

    @cached_property
    def past_logs(self) -> list[LogFile]:
        return [log for log in self.logs if log.days and log.first < str(self.as_of)]

    @cached_property
    def past_days(self) -> dict[date, int]:
        """Events on each earlier day that has any, before duplicates across files are dropped."""
        days = events_by_day(self.past_logs, self.settings.exclude.dates)
        return {day: events for day, events in days.items() if day < self.as_of}

    @cached_property
    def days(self) -> dict[date, int]:
        """Those of the window."""
        first = self.as_of - timedelta(self.settings.score.window_days)
        return {day: events for day, events in self.past_days.items() if day >= first}

    @cached_property
    def digests(self) -> dict[str, int]:
        """A hash of what the logs say of each earlier day, however the files are named, cut or touched."""
        return self._summed(log.digests for log in self.past_logs)

    def _summed(self, digests: Iterable[dict[str, int]]) -> dict[str, int]:
        sums, excluded = Counter[str](), set(map(str, self.settings.exclude.dates))
        for some in digests:
            sums.update(some)
        return {day: sums[day] % 2**64 for day in sums.keys() - excluded if day < str(self.as_of)}

    @cached_property
    def contents(self) -> dict[str, str | None]:
        """A key for what the logs say, for the names of their tracks, and for the whole tracks file."""
        names = {day: digest for day, digest in self.heard.digests.items() if day < str(self.as_of)}
        tracks = self.tracks_file.digest if self.tracks_file else None
        return {
            "logs": key_of(self.digests),
            "impressions": key_of(self._summed(log.shown for log in self.logs)),
            "names": key_of(self.digests, names),
            "tracks": tracks,
        }

    @cached_property
    def chunks(self) -> int:
        needed = sum(self.past_days.values()) / self.settings.engine.chunk_events
        return FEWEST_CHUNKS * max(1, math.ceil(needed / FEWEST_CHUNKS))

    def hashes(self, chunk: int) -> tuple[int, int]:
        """The first and last hash of a chunk's listeners. It rounds up, as the cuts in a parsed file do."""
        first, end = (math.ceil(HASHES * n / self.chunks) for n in (chunk, chunk + 1))
        return first, end - 1

    def read(self, table: Table, chunk: int | None = None, columns: list[str] | None = None) -> pl.DataFrame:
        """One chunk of a step's output, or all of it."""
        jobs, store = [run.job_of(table) for run in self._makers(maker_of(self.plan, table))], self.store
        parts = range(jobs[0].parts) if chunk is None else [chunk]
        return pl.concat(read_frame(store, job.file(table, part), columns) for part in parts for job in jobs)

    def rows(self, table: Table) -> int:
        runs = self._makers(maker_of(self.plan, table))
        return sum(part["rows"][table.name] for run in runs for part in run.job_of(table).receipts())


@dataclass(frozen=True, eq=False)
class Job:
    run: Run
    """The run as of this job's own date, which for a weekly step may be before that of the run that asked."""
    step: Step

    @cached_property
    def inputs(self) -> list[Job]:
        return [self.run.job(name) for name in makers_of(self.run.plan, self.step.reads)]

    @cached_property
    def key(self) -> str:
        run, step = self.run, self.step
        given = run.settings.flat(step.settings), [run.contents[kind] for kind in step.files]
        code, inputs = code_stamp(step.work.__module__), [job.key for job in self.inputs]
        whose = (
            (run.experiment.name, run.arm, run.experiment.span(run.arm)) if step.by_arm and run.arm else ()
        )
        return key_of(step.name, code, run.as_of, self.parts, given, inputs, whose)

    @property
    def parts(self) -> int:
        return self.run.chunks if self.step.chunked else 1

    @property
    def folder(self) -> str:
        return self.run.kept.get(name := f"{OUTPUTS}/{self.step.name}/{self.run.erasures}-{self.key}", name)

    def file(self, table: Table, part: int) -> str:
        return f"{self.folder}/{table.name}-{part}.parquet"

    def manifest(self) -> dict[str, Any] | None:
        """What the job made, once all of it is in the store: `as_of`, `made`, `files` and `parts`."""
        store = self.run.store
        return read_receipt(store, f"{self.folder}/manifest.json", sizes_under(store, self.folder))

    def receipts(self) -> list[dict[str, Any]]:
        """Each part's `rows`, `counts` and `seconds`."""
        if not (manifest := self.manifest()):
            raise Damaged(f"The {self.step.name} step's output has gone from the store. Run again.")
        return manifest["parts"]
