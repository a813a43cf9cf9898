"""A read-only connection that stays open. It skips SQLAlchemy, which costs more than the query itself."""

import re
from functools import lru_cache
from threading import RLock
from typing import Any

from mcta_tasks.serving.database import Database


class Line:
    def __init__(self, db: Database) -> None:
        self._db, self._lock = db, RLock()
        self._cursor: Any = None
        self._inode = 0

    def rows(self, sql: str, **values: Any) -> list[Any]:
        with self._lock:
            if self._cursor and self._inode == self._file_inode():
                try:
                    return self._run(sql, values)
                except (self._db.driver.Error, UnicodeEncodeError):
                    pass  # the server may have restarted: a new connection works, or says why not
            self.close()
            self._db.check_readable()
            with self._db.plain_errors():
                self._inode, self._cursor = self._file_inode(), self._db.raw_reader().cursor()
                return self._run(sql, values)

    def close(self) -> None:
        with self._lock:
            if self._cursor:
                self._cursor.connection.close()
            self._cursor = None

    def _run(self, sql: str, values: dict[str, Any]) -> list[Any]:
        return self._cursor.execute(sql if self._db.file else _for_psycopg(sql), values).fetchall()

    def _file_inode(self) -> int:
        """SQLite would go on reading a file that was deleted or replaced."""
        try:
            return self._db.file.stat().st_ino if self._db.file else 0
        except FileNotFoundError:
            return 0


@lru_cache(maxsize=256)
def _for_psycopg(sql: str) -> str:
    return re.sub(r":(\w+)", r"%(\1)s", sql)
