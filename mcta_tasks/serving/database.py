"""Connections to SQLite or PostgreSQL, their locks, and the schema's migrations."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, NullPool, Row, create_engine, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from mcta_tasks.errors import MctaError, Unavailable
from mcta_tasks.permissions import deny_others, make_file
from mcta_tasks.shipped_files import SHIPPED

FORMAT = 1
WAIT_SECONDS = 600
"""How long a writer waits for another."""
OLDEST_SQLITE = (3, 35)
# The classes of PostgreSQL's errors that may pass: connection, rollback, resources, a lock, shutdown, system.
PASSING_STATES = ("08", "40", "53", "55P03", "57", "58")
POSTGRES_OPTIONS = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "tcp_user_timeout": "30000",
    "client_encoding": "utf8",
}


class Lock(IntEnum):
    """PostgreSQL's advisory locks, taken in this order. SQLite has one lock for all writers."""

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
    """Holds no connection between calls. The first write creates the schema; a read never writes."""

    def __init__(self, url: str) -> None:
        try:
            self.url = make_url(url)
        except (ArgumentError, ValueError):
            raise MctaError("serving.url is not a URL. Write postgresql://… or sqlite:///…") from None
        self.file: Path | None = None
        backend, name = self.url.get_backend_name(), self.url.database
        if backend == "sqlite" and name and name != ":memory:":
            if sqlite3.sqlite_version_info < OLDEST_SQLITE:
                raise MctaError(
                    f"This Python has SQLite {sqlite3.sqlite_version}, and mcta needs 3.35 or later. "
                    "Use a newer Python, or set serving.url to a PostgreSQL database."
                )
            self.file = Path(name).expanduser().absolute()
            self.name = str(self.file)
            self._reader = create_engine("sqlite://", creator=self._open_to_read, poolclass=NullPool)
            self._writer = create_engine("sqlite://", creator=self._open_to_write, poolclass=NullPool)
        elif backend in ("postgresql", "postgres") and "@" not in f"{self.url.host}{name}":
            self.name = f"postgresql://{self.url.host or ''}:{self.url.port or 5432}/{name or ''}"
            address = self.url.set(
                drivername="postgresql+psycopg", query=POSTGRES_OPTIONS | dict(self.url.query)
            )
            self._writer = create_engine(
                address, poolclass=NullPool, use_native_hstore=False, connect_args={"prepare_threshold": None}
            )
            self._reader = self._writer.execution_options(isolation_level="REPEATABLE READ")
        else:
            raise MctaError(
                "serving.url must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME, "
                "with any @ in the password written as %40."
            )
        self.driver: Any = self._writer.dialect.loaded_dbapi

    @property
    def their_lists(self) -> str:
        """Joins listeners `u` to their lists `l`. PostgreSQL would take a range for thousands of rows."""
        if self.file:
            return "l.id BETWEEN u.first_list AND u.last_list"
        return "l.id = ANY (ARRAY(SELECT generate_series(u.first_list, u.last_list)))"

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One snapshot, which writers neither block nor change."""
        if self.file and not self.file.exists():
            raise NothingPublished
        with self.plain_errors(), self._reader.connect() as connection:
            if self.file:
                query(connection, "BEGIN")
            self.check_format(self._format(connection))
            yield connection

    def check_readable(self) -> None:
        with self.reading():
            pass

    def rows(self, sql: str, **values: Any) -> Sequence[Row]:
        """One query's rows: none, if nothing was ever written."""
        try:
            with self.reading() as connection:
                return query(connection, sql, **values)
        except NothingPublished:
            return []

    @contextmanager
    def writing(self, *locks: Lock) -> Iterator[Connection]:
        """One transaction. Whatever ends it early, even kill -9, leaves nothing behind."""
        with self.plain_errors(), self._writer.connect() as connection:
            if self._format(connection) != FORMAT:
                with self._locked(connection, [Lock.SCHEMA]):
                    self._migrate(connection)
            with self._locked(connection, locks):
                yield connection
            if self.file:
                # While a read-only connection outlasts the writer, SQLite keeps the two files beside the
                # database that a reader with no write rights needs and cannot make.
                with closing(self._open_to_read()) as keeper:
                    keeper.execute("PRAGMA schema_version").fetchall()
                    self._checkpoint(connection, seconds=0.2)
                    connection.close()

    def flush(self) -> None:
        """Leave no old page in SQLite's write-ahead log."""
        if self.file:
            with self.writing() as connection:
                query(connection, "COMMIT")
                if not self._checkpoint(connection, seconds=30):
                    raise Unavailable(f"A long query keeps old rows in {self.name}. End it and try again.")

    def check_format(self, found: int) -> None:
        if found == 0:
            raise NothingPublished
        if found != FORMAT:
            advice = "Upgrade mcta." if found > FORMAT else "The next `mcta run` migrates it."
            raise MctaError(f"{self.name} has format {found}, and this release reads {FORMAT}. {advice}")

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        """A driver's error as one line, without the statement, its values or the password."""
        try:
            yield
        except UnicodeEncodeError:
            raise MctaError("An id or a name is not UTF-8 text. Check the terminal's encoding.") from None
        except (DBAPIError, self.driver.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            message = str(cause).partition("\n")[0]
            if self._may_pass(cause):
                advice = "Check serving.url, that the database is up and that its disk has room."
                raise Unavailable(f"The database {self.name} is unavailable: {message}. {advice}") from None
            raise MctaError(f"The database {self.name} refused: {message}.") from None

    def raw_reader(self) -> Any:
        """The driver's own connection, on which each statement sees what was last committed."""
        if self.file:
            return self._open_to_read()
        arguments, options = self._writer.dialect.create_connect_args(self._writer.url)
        connection = self.driver.connect(*arguments, **options, autocommit=True)
        # A pooler such as PgBouncer makes up the process id, and may send each statement to another session.
        if connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,):
            connection.prepare_threshold = None
        return connection

    def _may_pass(self, error: Any) -> bool:
        if state := getattr(error, "sqlstate", None):
            return state.startswith(PASSING_STATES)
        wrong_statement = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
        return (
            isinstance(error, self.driver.OperationalError | self.driver.InterfaceError)
            and not wrong_statement
        )

    def _open_to_read(self) -> sqlite3.Connection:
        assert self.file
        uri = f"{self.file.as_uri()}?mode=ro"
        return sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)

    def _open_to_write(self) -> sqlite3.Connection:
        from filelock import FileLock

        assert self.file
        make_file(self.file)  # SQLite gives the files beside it the same permissions
        deny_others(*(Path(f"{self.file}{ending}") for ending in ("", "-wal", "-shm")))
        connection = sqlite3.connect(self.file, timeout=WAIT_SECONDS, isolation_level=None)
        if connection.execute("PRAGMA journal_mode").fetchall() != [("wal",)]:
            with FileLock(f"{self.file}.lock", mode=0o660):  # SQLite does not wait to change its journal
                connection.executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL")
        connection.executescript("PRAGMA secure_delete = ON; PRAGMA cache_size = -32000")
        return connection

    @contextmanager
    def _locked(self, connection: Connection, locks: Sequence[Lock]) -> Iterator[None]:
        if self.file:
            query(connection, "BEGIN IMMEDIATE")
        else:
            query(connection, f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s'")
            for lock in sorted(locks):
                query(connection, f"SELECT pg_advisory_xact_lock({lock.value})")
        yield
        connection.commit()

    @staticmethod
    def _checkpoint(connection: Connection, seconds: float) -> bool:
        query(connection, f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
        return not query(connection, "PRAGMA wal_checkpoint(TRUNCATE)")[0].busy

    def _format(self, connection: Connection) -> int:
        exists = (
            "SELECT 1 FROM sqlite_master WHERE name = 'mcta_database'"
            if self.file
            else "SELECT 1 FROM pg_class WHERE relname = 'mcta_database' AND pg_table_is_visible(oid)"
        )
        return query(connection, "SELECT format FROM mcta_database")[0][0] if query(connection, exists) else 0

    def _migrate(self, connection: Connection) -> None:
        found = self._format(connection)
        if found > FORMAT:
            self.check_format(found)
        for path in sorted((SHIPPED / "sql").glob("*.sql")):
            is_ours = path.suffixes[:-1] in ([], [f".{connection.dialect.name}"])
            if is_ours and int(path.name[:3]) > found:
                for statement in path.read_text(encoding="utf-8").split(";\n")[:-1]:
                    connection.exec_driver_sql(statement)
        query(connection, "UPDATE mcta_database SET format = :format", format=FORMAT)
