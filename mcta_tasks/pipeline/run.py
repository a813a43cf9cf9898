"""A run is a function of its logs, settings, erasures and as-of date. A job is one step of it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from typing import Any

import polars as pl

from mcta_tasks import tables
from mcta_tasks.errors import MctaError
from mcta_tasks.logs.summary import nothing_usable
from mcta_tasks.pipeline import calendar
from mcta_tasks.pipeline.erasure import Erasures, load_erasures
from mcta_tasks.pipeline.plan import MADE_BY, STEPS, Step
from mcta_tasks.pipeline.sources import (
    Source,
    TracksFile,
    freeze_logs,
    freeze_tracks,
    read_log_rows,
    read_names,
)
from mcta_tasks.settings import Settings
from mcta_tasks.store import Place, open_place
from mcta_tasks.store.checked import read_frame
from mcta_tasks.store.keys import key_of
from mcta_tasks.store.receipts import read_receipt, sizes_under
from mcta_tasks.tables import HASHES, Table

OUTPUTS = "steps"
# Even a small log is split, so that a second core has work.
FEWEST_CHUNKS = 2
TRAINING_EVENTS = 2_000_000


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
    settings: Settings
    as_of: date
    sources: tuple[Source, ...]
    """Every log file, those with only later events included."""
    tracks_file: TracksFile | None
    erasures: str = Erasures().key
    """The mark of the erasures that it obeys."""
    waivers: Mapping[str, str] = field(default_factory=dict)
    """The reason for each waived check."""
    occasion: Occasion = Occasion()
    started: datetime = field(default_factory=lambda: datetime.now(UTC), compare=False)
    id: str = ""
    """Its name in the store, once it is frozen there."""
    vectors_from: date | None = None
    """An earlier date whose vectors it uses."""
    share: float = 1.0
    """The share of the listeners that it reads: those with the lowest hashes."""
    _jobs: dict[tuple[str, date, date | None, float], "Job"] = field(
        default_factory=dict, compare=False, repr=False
    )

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Run, tuple(getattr(self, f.name) for f in fields(self) if f.name != "_jobs")

    def at(self, day: date) -> "Run":
        return replace(self, as_of=day, vectors_from=None)

    def job(self, name: str) -> "Job":
        if name == "embed" and self.vectors_from:
            return self.at(self.vectors_from).job(name)
        if (which := (name, self.as_of, self.vectors_from, self.share)) not in self._jobs:
            weekly = STEPS[name].weekly and self.settings.embedding.weekly
            run = self.at(calendar.model_day(self.days, self.as_of)) if weekly else self
            self._jobs[which] = Job(run, STEPS[name])
        return self._jobs[which]

    @property
    def store(self) -> Place:
        return open_place(self.settings.store_url)

    @property
    def instant(self) -> datetime:
        return datetime.combine(self.as_of, time(), UTC)

    @property
    def own_folders(self) -> list[str]:
        """Where the store has its parsed files and its own record."""
        tracks = [self.tracks_file.folder] if self.tracks_file else []
        return [*(source.folder for source in self.sources), *tracks, f"runs/{self.id}"]

    @cached_property
    def folders(self) -> list[str]:
        """All that it may read or write in the store."""
        folders, wanted = set(self.own_folders), [self.job(name) for name in STEPS]
        while wanted:
            if (job := wanted.pop()).folder not in folders:
                folders.add(job.folder)
                wanted += job.inputs
        return sorted(folders)

    @cached_property
    def past_sources(self) -> list[Source]:
        return [source for source in self.sources if source.starts_before(self.as_of)]

    @cached_property
    def days(self) -> dict[date, int]:
        """Events on each day of the window that has any, before duplicates across files are dropped."""
        first = self.as_of - timedelta(self.settings.score.window_days)
        counts = events_by_day(self.sources, self.settings)
        return {day: n for day, n in counts.items() if first <= day < self.as_of}

    @cached_property
    def digests(self) -> dict[str, int]:
        """A hash of what the logs say of each earlier day, however the files are named, cut or touched."""
        sums, excluded = Counter[str](), set(map(str, self.settings.exclude.dates))
        for source in self.sources:
            sums.update(source.digests)
        return {day: sums[day] % 2**64 for day in sums.keys() - excluded if day < str(self.as_of)}

    @cached_property
    def chunks(self) -> int:
        events = sum(n for day, n in events_by_day(self.sources, self.settings).items() if day < self.as_of)
        needed = events * self.share / self.settings.engine.chunk_events
        return FEWEST_CHUNKS * max(1, math.ceil(needed / FEWEST_CHUNKS))

    def hashes(self, chunk: int) -> tuple[int, int]:
        """The first and last hash of a chunk's listeners."""
        hashes = int(HASHES * self.share)
        return hashes * chunk // self.chunks, hashes * (chunk + 1) // self.chunks - 1

    @property
    def training_runs(self) -> list["Run"]:
        """Vectors are dear, so these all use those of the earliest. Of a large log they read a part."""
        ranker = self.settings.ranker
        days = calendar.training_days(self.days, self.as_of, ranker.label_days, ranker.dates)
        share = 0.5 ** int(math.log2(max(1, sum(self.days.values()) / TRAINING_EVENTS)))
        learns = ranker.method == "learned"
        return [replace(self, as_of=day, vectors_from=min(days), share=share) for day in days if learns]

    def read_log(self, sources: Sequence[Source], chunk: int | None = None) -> pl.DataFrame:
        """The stored rows of a chunk's listeners, or of all, less the accounts that the settings exclude."""
        log = read_log_rows(self.store, sources, (0, HASHES - 1) if chunk is None else self.hashes(chunk))
        accounts = self.settings.exclude.accounts
        return log.filter(~pl.col("user_id").is_in(accounts)) if accounts else log

    def read_names(self, sources: Sequence[Source], *columns: str) -> pl.DataFrame:
        return read_names(self.store, sources, columns or list(tables.NAMES.schema))

    def read_tracks_file(self) -> pl.DataFrame:
        file = self.tracks_file
        return read_frame(self.store, f"{file.folder}/tracks.parquet") if file else tables.TRACKS.empty()

    def read(self, table: Table, chunk: int | None = None, columns: list[str] | None = None) -> pl.DataFrame:
        """One chunk of a step's output, or all of it."""
        job, store = self.job(MADE_BY[table.name].name), self.store
        parts = range(job.parts) if chunk is None else [chunk]
        return pl.concat(read_frame(store, job.file(table, part), columns) for part in parts)


@dataclass(frozen=True, eq=False)
class Job:
    run: Run
    """The run as of this job's own date, which for a weekly step may be before that of the run that asked."""
    step: Step

    @cached_property
    def inputs(self) -> list["Job"]:
        run = self.run
        inputs = [run.job(name) for name in self.step.needs]
        if self.step.name == "train":
            # The ranker learns from the same steps run earlier, which have not seen what it must predict.
            inputs += [earlier.job("merge") for earlier in run.training_runs]
        return inputs

    @cached_property
    def key(self) -> str:
        run, step = self.run, self.step
        settings = run.settings.model_dump(include={name.partition(".")[0] for name in step.settings})
        used = [settings[section].get(name, settings[section]) for section, _, name in _split(step.settings)]
        files = {"ingest": run.digests, "chart": run.tracks_file and run.tracks_file.digest}
        inputs = [job.key for job in self.inputs]
        return key_of(
            step.name, step.version, run.as_of, (self.parts, run.share), used, inputs, files.get(step.name)
        )

    @property
    def parts(self) -> int:
        return self.run.chunks if self.step.chunked else 1

    @property
    def folder(self) -> str:
        return f"{OUTPUTS}/{self.step.name}/{self.run.erasures}-{self.key}"

    def file(self, table: Table, part: int) -> str:
        return f"{self.folder}/{table.name}-{part}.parquet"

    def manifest(self) -> dict[str, Any] | None:
        """What the job made, once all of it is in the store: `as_of`, `made`, `files` and `parts`."""
        store = self.run.store
        return read_receipt(store, f"{self.folder}/manifest.json", sizes_under(store, self.folder))


def start_run(
    settings: Settings,
    as_of: date | None,
    today: date,
    waivers: Mapping[str, str] | None = None,
    live: bool = False,
) -> Run:
    """Freeze the files. With no date, take the day after the logs' last: today at least, if `live`."""
    refuse_future(as_of or today, today)
    erasures = load_erasures(settings)
    sources = freeze_logs(settings, erasures, as_of)
    days = events_by_day(sources, settings)
    occasion = Occasion(whole_before=as_of) if as_of else Occasion(today, today if live else None)
    as_of = as_of or max(calendar.last_day(days, today) + timedelta(1), today if live else date.min)
    run = Run(
        settings, as_of, sources, freeze_tracks(settings, erasures), erasures.key, waivers or {}, occasion
    )
    if not run.days:
        left_out = sum((Counter(source.left_out) for source in sources), Counter[str]())
        first_and_last = (datetime.combine(end(days), time(), UTC) if days else None for end in (min, max))
        found = nothing_usable(sum(source.rows for source in sources), left_out, *first_and_last)
        raise MctaError(f"No event is in the {settings.score.window_days} days before {run.as_of}. {found}")
    return run


def refuse_future(as_of: date, today: date) -> None:
    if as_of > today + timedelta(1):
        raise MctaError(f"The as-of date {as_of} is later than tomorrow. Check the date.")
    if as_of.year < 1971:
        raise MctaError(f"The as-of date {as_of} is before any log. Check the date.")


def events_by_day(sources: Sequence[Source], settings: Settings) -> dict[date, int]:
    counts = Counter[date]()
    for source in sources:
        for day, events in source.days.items():
            counts[date.fromisoformat(day)] += events
    return {day: events for day, events in counts.items() if day not in settings.exclude.dates}


def _split(names: Sequence[str]) -> list[tuple[str, str, str]]:
    return [name.partition(".") for name in names]
