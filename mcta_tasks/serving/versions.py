"""Versions, and the one pointer that says which is current.

A version is `staged` until it is judged, then `published` or `held`, and perhaps `rolled_back`.
Only a published one is served, whether as the current version or by its date.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from sqlalchemy import Connection, Row

from mcta_tasks.errors import MctaError
from mcta_tasks.serving.database import Database, Lock, NothingPublished, query
from mcta_tasks.serving.history import clear_failures

VERSIONS = """
    SELECT v.version, as_of, run, settings, state, why, p.version = v.version AS is_current, made_at,
        listeners, lists, report
    FROM mcta_versions v JOIN mcta_reports r ON r.version = v.version CROSS JOIN mcta_pointer p
"""
NEWEST_FIRST = "ORDER BY as_of DESC, v.version DESC"
# A held version that a later one has made good must not come back when that one is rolled back.
OVERTAKEN = """EXISTS (SELECT 1 FROM mcta_versions later WHERE later.version > v.version
    AND later.as_of >= v.as_of AND later.state IN ('published', 'rolled_back'))"""
LISTS_PER_VERSION = 2**32
BY_VERSION = ("mcta_listeners", "mcta_reasons", "mcta_reports", "mcta_versions")
SHARED = ("mcta_recordings", "mcta_near_tracks", "mcta_next_tracks", "mcta_near_artists", "mcta_best_tracks")


@dataclass(frozen=True)
class Version:
    number: int
    as_of: date
    run: str
    settings: str
    state: str
    why: str
    """Why it is held."""
    current: bool
    made_at: datetime
    listeners: int
    lists: int
    report: dict[str, Any]

    @property
    def status(self) -> str:
        return "current" if self.current else self.state.replace("_", " ")

    @property
    def was_fresh(self) -> bool:
        return (self.made_at.date() - self.as_of).days <= 1

    def __str__(self) -> str:
        return f"version {self.number} (as of {self.as_of})"


@dataclass(frozen=True)
class Move:
    moved: bool
    """Whether the pointer moved. It did not if the version was current already."""
    why: str
    """A sentence for the user."""


def list_versions(db: Database) -> list[Version]:
    """The newest as-of date first."""
    return [_version(row) for row in db.rows(f"{VERSIONS} {NEWEST_FIRST}")]


def find_version(db: Database, run: str) -> Version | None:
    return next(map(_version, db.rows(f"{VERSIONS} WHERE run = :run", run=run)), None)


def first_version(connection: Connection, clause: str, **values: Any) -> Version | None:
    return next(map(_version, query(connection, f"{VERSIONS} {clause} LIMIT 1", **values)), None)


def is_on_hold(db: Database) -> bool:
    return bool(db.rows("SELECT 1 FROM mcta_pointer WHERE hold"))


def update_report(db: Database, version: Version, report: dict[str, Any]) -> None:
    with db.writing() as connection:
        update = "UPDATE mcta_reports SET report = :report WHERE version = :number"
        query(connection, update, report=json.dumps(report, default=str), number=version.number)


def current_version(db: Database) -> Version | None:
    return next(map(_version, db.rows(f"{VERSIONS} WHERE v.version = p.version")), None)


def go_live(
    db: Database, version: Version, replaces: Callable[[Version | None], bool] = lambda _: True
) -> Move | None:
    """Publish a version that passed the last gate, even if that gate or a hold once kept it back.

    Nothing is done if another has become current, which it was not judged fit to replace.
    """
    with db.writing(Lock.POINTER) as connection:
        version, current = _numbered(connection, version.number), _current(connection)
        clear_failures(connection, version.as_of, not current or current.as_of <= version.as_of)
        if version.current:
            return Move(False, f"Version {version.number} is current already.")
        if version.state == "rolled_back":
            advice = f"To serve it again: mcta promote {version.number}"
            return Move(False, f"Version {version.number} was rolled back, and stays so. {advice}")
        if current and current.as_of > version.as_of:
            return _publish_for_its_date(connection, version, current)
        if query(connection, "SELECT 1 FROM mcta_pointer WHERE hold"):
            _hold(connection, version, "A hold is on since `mcta rollback --hold`.")
            return Move(False, f"A hold is on, so {version} waits. To serve it: mcta promote")
        return _make_current(connection, version) if replaces(current) else None


def hold_back(db: Database, version: Version, why: str) -> None:
    """Keep a version from being served. One that was published or rolled back stays as it is."""
    with db.writing(Lock.POINTER) as connection:
        current = _current(connection)
        clear_failures(connection, version.as_of, not current or current.as_of <= version.as_of)
        _hold(connection, version, why)


def promote(db: Database, version: Version | int | None = None) -> Move:
    """Lift any hold, and serve this version or else the newest held one that follows the current one."""
    with db.writing(Lock.POINTER) as connection:
        current = _current(connection)
        if version is None:
            chosen = first_version(connection, f"WHERE state = 'held' AND NOT {OVERTAKEN} {NEWEST_FIRST}")
            if chosen and current and (chosen.as_of, chosen.number) < (current.as_of, current.number):
                chosen = None
        else:
            chosen = _numbered(connection, version if isinstance(version, int) else version.number)
        if chosen and current and chosen.state == "held" and chosen.as_of < current.as_of:
            return _publish_for_its_date(connection, chosen, current)
        lifted = query(connection, "UPDATE mcta_pointer SET hold = FALSE WHERE hold RETURNING 1")
        if chosen:
            return _make_current(connection, chosen)
        if lifted:
            return Move(False, "The hold is lifted. No version was waiting.")
        raise MctaError("No newer version is held. To serve another, give its number from: mcta versions")


def rollback(db: Database, hold: bool = False) -> Move:
    """Go back to the version that was current before. With `hold`, it stays current until `promote`."""
    with db.writing(Lock.POINTER) as connection:
        current, earlier = _current(connection), _rollback_target(connection)
        if not current:
            raise NothingPublished
        if not earlier:
            raise MctaError(f"There is nothing to go back to: only {current} is published.")
        _update(connection, current, "state = 'rolled_back'")
        query(connection, "UPDATE mcta_pointer SET hold = hold OR :hold", hold=hold)
        return Move(True, f"Rolled back {current}. {_make_current(connection, earlier).why}")


def prune_versions(db: Database, made_before: datetime) -> list[int]:
    """Drop old versions, but not the current one, the one before it, or one that a retry would remake."""
    with db.writing(Lock.ROWS, Lock.POINTER) as connection:
        kept = [current := _current(connection), _rollback_target(connection)]
        versions = list(map(_version, query(connection, f"{VERSIONS} ORDER BY v.version")))
        kept += [v for v in versions if v.state == "rolled_back" and current and v.as_of >= current.as_of]
        old = [v.number for v in versions if v.made_at < made_before.astimezone() and v not in kept]
        for number in old:
            delete_lists(connection, number * LISTS_PER_VERSION, (number + 1) * LISTS_PER_VERSION - 1)
            for table in BY_VERSION:
                query(connection, f"DELETE FROM {table} WHERE version = :number", number=number)
        for table in SHARED if old else ():
            # The rows that hold from now on stay, as their ledger says.
            unused = "NOT EXISTS (SELECT 1 FROM mcta_versions WHERE version BETWEEN since AND until)"
            query(
                connection,
                f"DELETE FROM {table} WHERE until <= (SELECT last_version FROM mcta_database) AND {unused}",
            )
        return old


def delete_lists(connection: Connection, first: int, last: int) -> None:
    for table in ("mcta_lists", "mcta_mixes", "mcta_profiles"):
        query(connection, f"DELETE FROM {table} WHERE id BETWEEN :first AND :last", first=first, last=last)


def _version(row: Row) -> Version:
    number, as_of, run, settings, state, why, current, made_at, listeners, lists, report = row
    day, made = date.fromisoformat(str(as_of)), datetime.fromisoformat(made_at)
    return Version(
        number, day, run, settings, state, why, bool(current), made, listeners, lists, json.loads(report)
    )


def _numbered(connection: Connection, number: int) -> Version:
    if version := first_version(connection, "WHERE v.version = :number", number=number):
        return version
    raise MctaError(f"There is no version {number}. See them with: mcta versions")


def _current(connection: Connection) -> Version | None:
    return first_version(connection, "WHERE v.version = p.version")


def _rollback_target(connection: Connection) -> Version | None:
    others = "WHERE state = 'published' AND v.version <> p.version"
    return first_version(connection, f"{others} ORDER BY current_turn DESC, as_of DESC, published_turn DESC")


def _update(connection: Connection, version: Version, changes: str, **values: Any) -> None:
    query(connection, f"UPDATE mcta_versions SET {changes} WHERE version = {version.number}", **values)


def _hold(connection: Connection, version: Version, why: str) -> None:
    if _numbered(connection, version.number).state in ("staged", "held"):
        _update(connection, version, "state = 'held', why = :why", why=why)


def _publish(connection: Connection, version: Version) -> None:
    clear_failures(connection, version.as_of, current=False)
    turn = "(SELECT max(published_turn) + 1 FROM mcta_versions)"
    _update(connection, version, f"state = 'published', why = '', published_turn = {turn}")


def _publish_for_its_date(connection: Connection, version: Version, current: Version) -> Move:
    _publish(connection, version)
    how = f"Version {version.number} can be read with --as-of {version.as_of}."
    return Move(False, f"The newer {current} stays current. {how}")


def _make_current(connection: Connection, version: Version) -> Move:
    _publish(connection, version)
    _update(connection, version, "current_turn = published_turn")
    query(connection, "UPDATE mcta_pointer SET version = :number", number=version.number)
    return Move(not version.current, f"Version {version.number} (as of {version.as_of}) is current.")
