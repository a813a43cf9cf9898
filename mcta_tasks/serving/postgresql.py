"""All that is particular to PostgreSQL. `sqlite.py` says what each part is for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sqlalchemy import URL, Connection, NullPool, create_engine

if TYPE_CHECKING:
    import polars as pl

OPTIONS = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "tcp_user_timeout": "30000",
    "client_encoding": "utf8",
}
# The classes of errors that may pass: connection, rollback, resources, a lock, shutdown, and the system.
PASSING_STATES = ("08", "40", "53", "55P03", "57", "58")


class Postgresql:
    local = False
    HAS_SCHEMA = "SELECT 1 FROM pg_class WHERE relname = 'mcta_database' AND pg_table_is_visible(oid)"
    # The planner would take a range for thousands of rows.
    THEIR_LISTS = "l.id = ANY (ARRAY(SELECT generate_series(u.first_list, u.last_list)))"
    REQUESTS = """(SELECT place, a ->> 0 AS user_id, a ->> 1 AS list, CAST(a ->> 2 AS date) AS day
        FROM jsonb_array_elements(CAST(:requests AS jsonb)) WITH ORDINALITY given (a, place))"""
    AMONG = """= ANY (ARRAY(SELECT substr(CAST(:codes AS bytea), start, 4)
        FROM generate_series(1, length(CAST(:codes AS bytea)), 4) start))"""
    AMONG_TEXTS = "= ANY (ARRAY(SELECT jsonb_array_elements_text(CAST(:texts AS jsonb))))"

    def __init__(self, url: URL, wait_seconds: int) -> None:
        self.name = f"postgresql://{url.host or ''}:{url.port or 5432}/{url.database or ''}"
        address = url.set(drivername="postgresql+psycopg", query=OPTIONS | dict(url.query))
        unprepared = {"prepare_threshold": None}
        self.writer = create_engine(
            address, poolclass=NullPool, use_native_hstore=False, connect_args=unprepared
        )
        self.reader = self.writer.execution_options(isolation_level="REPEATABLE READ")
        self.driver: Any = self.writer.dialect.loaded_dbapi
        self._wait_seconds = wait_seconds

    def identity(self) -> int:
        return 1

    def open_plain(self) -> Any:
        arguments, options = self.writer.dialect.create_connect_args(self.writer.url)
        connection = self.driver.connect(*arguments, **options, autocommit=True)
        # A pooler such as PgBouncer makes up the process id, and may send each statement to another session.
        if connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,):
            connection.prepare_threshold = None
        return connection

    def begin_reading(self, connection: Connection) -> None:
        pass

    def begin_writing(self, connection: Connection, locks: Sequence[int]) -> None:
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{self._wait_seconds}s'")
        for lock in sorted(locks):
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({lock:d})")

    def end_writing(self, connection: Connection, purge: bool) -> None:
        pass

    def insert(self, connection: Connection, table: str, frame: pl.DataFrame) -> None:
        import polars as pl

        cursor: Any = connection.connection.cursor()
        frame = frame.with_columns(pl.col(pl.String).str.replace_all("\0", "\ufffd"))  # its text has no NUL
        types = {
            pl.Binary: "bytea",
            pl.String: "text",
            pl.Boolean: "bool",
            pl.Date: "date",
            pl.Float64: "float8",
        }
        with cursor.copy(f"COPY {table} ({', '.join(frame.columns)}) FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types([types.get(type(kind), "int8") for kind in frame.dtypes])
            for row in frame.iter_rows():
                copy.write_row(row)

    def after_loading(self, connection: Connection, tables: Sequence[str]) -> None:
        connection.exec_driver_sql(f"ANALYZE {', '.join(tables)}")

    def after_erasing(self, connection: Connection, table: str) -> None:
        pass

    def may_pass(self, error: Any) -> bool:
        if error.sqlstate:
            return error.sqlstate.startswith(PASSING_STATES)
        return isinstance(error, self.driver.OperationalError | self.driver.InterfaceError)
