"""All that is particular to SQLite."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, NullPool, create_engine

from mcta_tasks.errors import MctaError, Unavailable
from mcta_tasks.permissions import deny_others, make_file

if TYPE_CHECKING:
    import polars as pl

OLDEST = (3, 35)
ROWS_AT_ONCE = 1000


class Sqlite:
    local = True
    """It answers without a round trip."""
    driver: Any = sqlite3
    HAS_SCHEMA = "SELECT 1 FROM sqlite_master WHERE name = 'mcta_database'"
    THEIR_LISTS = "l.id BETWEEN u.first_list AND u.last_list"
    """Joins listeners `u` to their lists `l`."""
    REQUESTS = """(SELECT key AS place, json_extract(value, '$[0]') AS user_id,
        json_extract(value, '$[1]') AS list, json_extract(value, '$[2]') AS day FROM json_each(:requests))"""
    """A JSON array of listeners, lists and dates, as a table."""
    AMONG = """IN (SELECT substr(:codes, (start - 1) / 14 * 4 + 1, 4) FROM mcta_positions
        WHERE start < length(:codes) / 4 * 14)"""
    """Whether a code is one of up to 1,000, which lie end to end in one value."""
    AMONG_TEXTS = "IN (SELECT value FROM json_each(:texts))"

    def __init__(self, path: str, wait_seconds: int) -> None:
        if sqlite3.sqlite_version_info < OLDEST:
            raise MctaError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and mcta needs 3.35 or later. "
                "Use a newer Python, or set serving.url to a PostgreSQL database."
            )
        self.file, self._wait_seconds = Path(path).expanduser().absolute(), wait_seconds
        self.name = str(self.file)
        self.reader, self.writer = (
            create_engine("sqlite://", creator=opener, poolclass=NullPool, paramstyle="named")
            for opener in (self.open_plain, self._open_to_write)
        )

    def identity(self) -> int:
        """0 if there is no database. It changes if the file is replaced, which SQLite would not notice."""
        with suppress(FileNotFoundError):
            return self.file.stat().st_ino
        return 0

    def open_plain(self) -> sqlite3.Connection:
        uri = f"{self.file.as_uri()}?mode=ro"
        return sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)

    def begin_reading(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def begin_writing(self, connection: Connection, locks: Sequence[int]) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # one lock for all writers

    def end_writing(self, connection: Connection, purge: bool) -> None:
        """To `purge` is to leave no old page in the write-ahead log."""
        # While a read-only connection outlasts the writer, SQLite keeps the two files beside the database
        # that a reader with no write rights needs and cannot make.
        with closing(self.open_plain()) as keeper:
            keeper.execute("PRAGMA schema_version").fetchall()
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {30_000 if purge else 200}")
            busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
            connection.close()
        if busy and purge:
            raise Unavailable(f"A long query keeps old rows in {self.name}. End it and try again.")

    def insert(self, connection: Connection, table: str, frame: pl.DataFrame) -> None:
        """Many rows to a statement take half the time of one row each."""
        from polars import Date

        cursor, marks = connection.connection.cursor(), f"({','.join('?' * frame.width)})"
        insert = f"INSERT INTO {table} ({', '.join(frame.columns)}) VALUES"
        for rows in frame.cast({Date: str}).iter_slices(ROWS_AT_ONCE):
            values = [None] * (len(rows) * rows.width)
            for at, column in enumerate(rows):
                values[at :: rows.width] = column.to_list()
            cursor.execute(f"{insert} {','.join([marks] * len(rows))}", values)

    def after_loading(self, connection: Connection, tables: Sequence[str]) -> None:
        pass

    def after_erasing(self, connection: Connection, table: str) -> None:
        """A split page can keep a copy of an id in its unused part. Emptying the table zeroes every page."""
        connection.exec_driver_sql(f"CREATE TEMP TABLE others AS SELECT * FROM {table}")
        connection.exec_driver_sql(f"DELETE FROM {table}")
        connection.exec_driver_sql(f"INSERT INTO {table} SELECT * FROM others")

    def may_pass(self, error: Any) -> bool:
        wrong_statement = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
        return isinstance(error, sqlite3.OperationalError) and not wrong_statement

    def _open_to_write(self) -> sqlite3.Connection:
        from filelock import FileLock

        make_file(self.file)  # SQLite gives the files beside it the same permissions
        deny_others(*(Path(f"{self.file}{ending}") for ending in ("", "-wal", "-shm")))
        connection = sqlite3.connect(self.file, timeout=self._wait_seconds, isolation_level=None)
        if connection.execute("PRAGMA journal_mode").fetchall() != [("wal",)]:
            with FileLock(f"{self.file}.lock", mode=0o660):  # SQLite does not wait to change its journal
                connection.executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL")
        connection.executescript("PRAGMA secure_delete = ON; PRAGMA cache_size = -32000")
        return connection
