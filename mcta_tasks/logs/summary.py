"""What a set of logs holds, without running anything."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import polars as pl

from mcta_tasks.errors import MctaError, Unavailable
from mcta_tasks.logs.duplicates import near_copies
from mcta_tasks.logs.events import ParsedLog, read_log
from mcta_tasks.logs.files import find_logs
from mcta_tasks.logs.reasons import Reason, nothing_usable
from mcta_tasks.settings import Settings
from mcta_tasks.tables import LOG, Event

KIND_BITS = np.uint64(2 ** max(Event).bit_length() - 1)
MOST_CAUSES = 10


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
    unreadable: dict[str, str] = field(default_factory=dict)

    def refusal(self) -> str:
        """Why the first unreadable file of each kind is so."""
        causes = {text.partition(": ")[2]: text for text in reversed(self.unreadable.values())}
        return "\n\n".join(list(causes.values())[-MOST_CAUSES:])

    def add(self, name: str, log: ParsedLog) -> None:
        self.rows += log.rows
        self.listeners += [listener for listener in log.listeners if listener not in self.listeners]
        self.passed_over += log.passed_over
        for reading in dict.fromkeys((format, tuple(columns.items())) for format, columns in log.readings):
            self.readings.setdefault(reading, []).append(name)
        for reason, count, row in log.left_out.group_by("reason").agg(pl.len(), pl.min("row")).iter_rows():
            self.left_out[reason] += count
            self.examples.setdefault(reason, f"{name} row {row:,}")


def summarise(settings: Settings, today: date) -> Summary:
    """It holds one file at a time, and hashes of the ids of all the events."""
    files, clutter = find_logs(settings)
    summary, hashed = Summary(passed_over=[file.name for file in clutter]), [_hashed(LOG.empty())]
    for file in files:
        try:
            summary.add(file.name, log := read_log(file, settings.logs))
            hashed.append(_hashed(log.events))
        except Unavailable:
            raise
        except MctaError as error:
            summary.unreadable[file.name] = str(error)
    times = (events := pl.concat(hashed))["timestamp"]
    events = events.filter(times < datetime.combine(today + timedelta(days=1), time(), UTC))
    summary.left_out[Reason.future_date] = len(times) - (count := len(events))
    user, track, *rest = (column.to_physical().to_numpy() for column in events)
    events = events.filter(~near_copies(user >> 39, track + user, *rest))  # it takes 25 bits for a listener
    summary.events = _distinct_by_kind(events)
    summary.left_out[Reason.duplicate] += count - sum(summary.events.values())
    summary.left_out = Counter({why.value: summary.left_out[why] for why in Reason if summary.left_out[why]})
    if (heard := events.filter(pl.col("event") != "impression")).is_empty():
        found = nothing_usable(summary.rows, summary.left_out, times.min(), times.max())  # type: ignore[arg-type]
        raise MctaError(summary.refusal() or f"{settings.logs.path}: {found}")
    summary.users, summary.tracks, summary.first, summary.last = heard.select(
        pl.col("user_id", "track_id").n_unique(), first=pl.min("timestamp"), last=pl.max("timestamp")
    ).row(0)
    return summary


def _hashed(events: pl.DataFrame) -> pl.DataFrame:
    return events.select(*LOG.schema).with_columns(pl.col("user_id", "track_id").hash())


def _distinct_by_kind(events: pl.DataFrame) -> dict[str, int]:
    """Each event is sorted as a hash whose last bits are its kind."""
    hashes = np.sort(events.hash_rows().to_numpy() & ~KIND_BITS | events["event"].to_physical().to_numpy())
    kinds = np.delete(hashes, np.flatnonzero(hashes[1:] == hashes[:-1])) & KIND_BITS
    return {event.name: count for event in Event if (count := int((kinds == event).sum()))}
