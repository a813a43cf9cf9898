"""A read-only connection that stays open. It skips SQLAlchemy, which costs more than the query itself."""

from contextlib import suppress
from functools import lru_cache
from threading import RLock
from typing import Any

from sqlalchemy import text

from mcta_tasks.serving.database import Database


class OpenConnection:
    def __init__(self, db: Database) -> None:
        self._db, self.dialect, self._lock, self._identity = db, db.dialect, RLock(), 0
        self._cursor: Any = None
        self.format = 0
        """The database's, when the connection was opened."""
        self._for_driver = lru_cache(256)(lambda sql: str(text(sql).compile(db.dialect.reader)))

    def rows(self, sql: str, in_format_1: str = "", **values: Any) -> list[Any]:
        """Each statement sees what was last committed."""
        dialect = self.dialect

        def fetch() -> list[Any]:
            statement = self._for_driver(in_format_1 if in_format_1 and self.format == 1 else sql)
            return self._cursor.execute(statement, values).fetchall()

        with self._lock:
            if self._cursor and self._identity == dialect.identity():
                # The server may have restarted: a new connection works, or says why not.
                with suppress(dialect.driver.Error, UnicodeEncodeError):
                    return fetch()
            self.close()
            self.format = self._db.format()
            with self._db.plain_errors():
                self._identity, self._cursor = dialect.identity(), dialect.open_plain().cursor()
                return fetch()

    def close(self) -> None:
        with self._lock:
            if self._cursor:
                self._cursor.connection.close()
            self._cursor = None
