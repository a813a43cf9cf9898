"""Reads the lists that are served."""

from datetime import date

from sqlalchemy import Connection

from mcta_tasks.serving.database import NothingPublished, query

CURRENT = "(SELECT version FROM mcta_pointer)"
BY_DATE = """(SELECT version FROM mcta_versions WHERE as_of = :as_of AND state = 'published'
    ORDER BY version = (SELECT version FROM mcta_pointer) DESC, published_turn DESC LIMIT 1)"""


def served_version(connection: Connection, as_of: date | None) -> tuple[int, date]:
    find = f"SELECT version, as_of FROM mcta_versions WHERE version = {BY_DATE if as_of else CURRENT}"
    for version, day in query(connection, find, as_of=str(as_of)):
        return version, date.fromisoformat(str(day))
    raise NothingPublished
