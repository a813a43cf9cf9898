"""What a set of logs holds, without running anything."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import polars as pl

from mcta_tasks.errors import MctaError
from mcta_tasks.logs.duplicates import TO_THE_MINUTE, known_to_the_second
from mcta_tasks.logs.events import ParsedLog, read_log
from mcta_tasks.logs.files import find_logs
from mcta_tasks.logs.reasons import Reason, nothing_usable
from mcta_tasks.settings.logs import Logs
from mcta_tasks.store import File
from mcta_tasks.tables import LOG, Event

KIND_BITS = np.uint64(7)


@dataclass
class Summary:
    rows: int = 0
    events: dict[str, int] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    users: int = 0
    tracks: int = 0
    first: datetime | None = None
    last: datetime | None = None
    readings: dict[tuple[str, tuple[tuple[str, str], ...]], list[str]] = field(default_factory=dict)
    """The files that were read in each way: in one format, with the same columns."""
    examples: dict[str, str] = field(default_factory=dict)
    """Where the first row left out for each reason is."""
    listeners: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)

    def add(self, name: str, log: ParsedLog) -> None:
        self.rows += log.rows
        self.listeners += [listener for listener in log.listeners if listener not in self.listeners]
        self.passed_over += log.passed_over
        for reading in dict.fromkeys((format, tuple(columns.items())) for format, columns in log.readings):
            self.readings.setdefault(reading, []).append(name)
        for reason, count, row in log.left_out.group_by("reason").agg(pl.len(), pl.min("row")).iter_rows():
            self.left_out[reason] += count
            self.examples.setdefault(reason, f"{name} row {row:,}")


def summarise(settings: Logs, today: date, own: Iterable[str] = ()) -> Summary:
    """It holds one file at a time, the distinct ids, and eight bytes for each event."""
    files, clutter = find_logs(settings, own)
    summary = Summary(passed_over=[file.name for file in clutter])
    end = datetime.combine(today + timedelta(days=1), time(), UTC)
    users, tracks, prints, rough, covered, usable = set[str](), set[str](), [], [], [], []
    for file in files:
        log = read_log(file, settings)
        summary.add(file.name, log)
        events = log.events[list(LOG.schema)].filter(pl.col("timestamp") < end)
        summary.left_out[Reason.future_date] += len(log.events) - len(events)
        users.update(events["user_id"].unique().to_list())
        tracks.update(events["track_id"].unique().to_list())
        rough.append(events.filter(repeat=TO_THE_MINUTE))
        prints.append(_prints(events.filter(pl.col("repeat") != TO_THE_MINUTE)))
        covered += _span(log.events)
        usable += _span(events)
    prints.append(_prints(_without_copies(pl.concat(rough), files, settings)))
    summary.events = _distinct_by_kind(prints)
    summary.left_out[Reason.duplicate] += (
        summary.rows - summary.left_out.total() - sum(summary.events.values())
    )
    summary.left_out = Counter({why.value: summary.left_out[why] for why in Reason if summary.left_out[why]})
    if not usable:
        first, last = min(covered, default=None), max(covered, default=None)
        raise MctaError(f"{settings.path}: {nothing_usable(summary.rows, summary.left_out, first, last)}")
    summary.users, summary.tracks, summary.first, summary.last = (
        len(users),
        len(tracks),
        min(usable),
        max(usable),
    )
    return summary


def _span(events: pl.DataFrame) -> list[datetime]:
    return [events["timestamp"].min(), events["timestamp"].max()] if len(events) else []  # type: ignore[list-item]


def _without_copies(rough: pl.DataFrame, files: list[File], settings: Logs) -> pl.DataFrame:
    for file in files if len(rough) else ():
        rough = rough.filter(~known_to_the_second(rough, read_log(file, settings).events))
    return rough


def _prints(events: pl.DataFrame) -> np.ndarray:
    """A hash of each event, whose last bits are its kind."""
    return (
        events[list(LOG.schema)].hash_rows().to_numpy() & ~KIND_BITS
        | events["event"].to_physical().to_numpy()
    )


def _distinct_by_kind(prints: list[np.ndarray]) -> dict[str, int]:
    ordered = np.concatenate(prints)
    prints.clear()
    ordered.sort()
    kinds = ordered.astype(np.uint8) & np.uint8(KIND_BITS)
    kinds[1:][ordered[1:] == ordered[:-1]] = len(Event)
    return {event.name: count for event in Event if (count := int((kinds == event).sum()))}
