"""What outlasts the versions: the daily quality series, and the runs that failed."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection

from mcta_tasks.serving.database import Database, query

UNDATED = date.max
"""It stands for the date of a run that failed before it had one."""
# A run that failed for a date so far beyond lists that are then found good was given the wrong date.
MISTYPED = timedelta(7)


class Quality(NamedTuple):
    as_of: date
    model: str
    task: str
    ndcg: float
    listeners: int


class Failure(NamedTuple):
    as_of: date
    failed_at: datetime
    message: str
    report: dict[str, Any]

    @property
    def dated(self) -> bool:
        return self.as_of != UNDATED

    def __str__(self) -> str:
        return (
            f"The run as of {self.as_of}" if self.dated else f"The run of {self.failed_at:%Y-%m-%d %H:%M} UTC"
        )


def record_quality(db: Database, rows: Iterable[Sequence[Any]]) -> None:
    """Rows are as in `Quality`. Each replaces any for the same date, model and task."""
    upsert = """INSERT INTO mcta_quality VALUES (:as_of, :model, :task, :ndcg, :n)
        ON CONFLICT (as_of, model, task) DO UPDATE SET ndcg = :ndcg, listeners = :n"""
    with db.writing() as connection:
        for as_of, model, task, ndcg, n in sorted(map(tuple, rows)):
            query(connection, upsert, as_of=str(as_of), model=model, task=task, ndcg=float(ndcg), n=int(n))


def quality_series(db: Database) -> list[Quality]:
    """The oldest first."""
    rows = db.rows("SELECT as_of, model, task, ndcg, listeners FROM mcta_quality ORDER BY 1, 2, 3")
    return [Quality(date.fromisoformat(str(as_of)), *rest) for as_of, *rest in rows]


def record_failure(db: Database, as_of: date | None, message: str, report: dict[str, Any]) -> None:
    """Only the latest failure of each as-of date is kept, until a run makes it good."""
    upsert = """INSERT INTO mcta_failures VALUES (:as_of, :now, :message, :report)
        ON CONFLICT (as_of) DO UPDATE SET failed_at = :now, message = :message, report = :report"""
    now, text = datetime.now(UTC).isoformat(), json.dumps(report, default=str)
    with db.writing() as connection:
        query(connection, upsert, as_of=str(as_of or UNDATED), now=now, message=message, report=text)


def clear_failures(connection: Connection, as_of: date, current: bool) -> None:
    """A run as of this date has got as far as a version, which may be the current one."""
    made_good = "DELETE FROM mcta_failures WHERE as_of = :day OR as_of > :beyond"
    query(connection, made_good, day=str(as_of), beyond=str(as_of + MISTYPED if current else UNDATED))


def list_failures(db: Database, limit: int = 30) -> list[Failure]:
    """The latest first."""
    latest = "SELECT as_of, failed_at, message, report FROM mcta_failures ORDER BY 2 DESC LIMIT :limit"
    return [
        Failure(date.fromisoformat(str(as_of)), datetime.fromisoformat(at), message, json.loads(report))
        for as_of, at, message, report in db.rows(latest, limit=limit)
    ]
