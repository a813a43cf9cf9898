"""Transactions, locks and errors, on SQLite or PostgreSQL."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

from sqlalchemy import Connection, Row, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from mcta_tasks.errors import MctaError, Unavailable
from mcta_tasks.serving.postgresql import Postgresql
from mcta_tasks.serving.sqlite import Sqlite

FORMAT = 2
WAIT_SECONDS = 600
"""How long a writer waits for another."""


class Lock(IntEnum):
    """Taken in this order."""

    SCHEMA = 0x6D63_7461_00
    ROWS = SCHEMA + 1
    """Loading, erasing and pruning."""
    POINTER = SCHEMA + 2
    """States, blocks and the pointer, so that a rollback need not wait for a load."""


class NothingPublished(MctaError):
    def __init__(self, message: str = "No lists are published yet. Make some with: mcta run LOGS") -> None:
        super().__init__(message)


def query(connection: Connection, sql: str, **values: Any) -> Sequence[Row]:
    result = connection.execute(text(sql), values)
    return result.all() if result.returns_rows else []


class Database:
    """Holds no connection between calls. The first write makes or migrates the schema; a read never does."""

    def __init__(self, url: str) -> None:
        try:
            self.url = make_url(url)
        except ArgumentError, ValueError:
            raise MctaError("serving.url is not a URL. Write postgresql://… or sqlite:///…") from None
        backend, name = self.url.get_backend_name(), self.url.database
        self.dialect: Sqlite | Postgresql
        if backend == "sqlite" and name and name != ":memory:":
            self.dialect = Sqlite(name, WAIT_SECONDS)
        elif backend in ("postgresql", "postgres") and "@" not in f"{self.url.host}{name}":
            self.dialect = Postgresql(self.url, WAIT_SECONDS)
        else:
            raise MctaError(
                "serving.url must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME, "
                "with any @ in the password written as %40."
            )
        self.name = self.dialect.name

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One snapshot, which writers neither block nor change."""
        if not self.dialect.identity():
            raise NothingPublished
        with self.plain_errors(), self.dialect.reader.connect() as connection:
            self.dialect.begin_reading(connection)
            if not self._format(connection):
                raise NothingPublished
            yield connection

    def format(self) -> int:
        with self.reading() as connection:
            return self._format(connection)

    def rows(self, sql: str, **values: Any) -> Sequence[Row]:
        """One query's rows: none, if nothing was ever written."""
        try:
            with self.reading() as connection:
                return query(connection, sql, **values)
        except NothingPublished:
            return []

    @contextmanager
    def writing(self, *locks: Lock, purge: bool = False) -> Iterator[Connection]:
        """One transaction. Whatever ends it early, even kill -9, leaves nothing behind."""
        with self.plain_errors(), self.dialect.writer.connect() as connection:
            if self._format(connection) < FORMAT:
                from mcta_tasks.serving.migrations import migrate

                self.dialect.begin_writing(connection, [Lock.SCHEMA])
                migrate(connection, self._format(connection))
                connection.commit()
            self.dialect.begin_writing(connection, locks)
            yield connection
            connection.commit()
            self.dialect.end_writing(connection, purge)

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        """A driver's error as one line, without the statement, its values or the password."""
        try:
            yield
        except UnicodeEncodeError:
            raise MctaError("An id or a name is not UTF-8 text. Check the terminal's encoding.") from None
        except (DBAPIError, self.dialect.driver.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            message = str(cause).partition("\n")[0]
            if self.dialect.may_pass(cause):
                advice = "Check serving.url, that the database is up and that its disk has room."
                raise Unavailable(f"The database {self.name} is unavailable: {message}. {advice}") from None
            raise MctaError(f"The database {self.name} refused: {message}.") from None

    def _format(self, connection: Connection) -> int:
        if not query(connection, self.dialect.HAS_SCHEMA):
            return 0
        if (found := query(connection, "SELECT format FROM mcta_database")[0][0]) > FORMAT:
            raise MctaError(f"{self.name} has format {found}, and this release reads {FORMAT}. Upgrade mcta.")
        return found
