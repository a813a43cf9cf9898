"""Lets Airflow's processes take turns at its SQLite database.

Airflow creates a backfill's runs inside savepoints that read and then write. SQLite fails such a write at
once, without waiting, if the scheduler has written in between. Taking the lock first makes it wait.
"""

import sqlite3
from typing import Any


class Cursor(sqlite3.Cursor):
    def execute(self, sql: str, parameters: Any = ()) -> Cursor:
        if sql.startswith("SAVEPOINT") and not self.connection.in_transaction:
            super().execute("BEGIN IMMEDIATE")
        return super().execute(sql, parameters)


class Connection(sqlite3.Connection):
    def cursor(self, factory: Any = Cursor) -> Any:
        return super().cursor(factory)


CONNECT_ARGUMENTS = {"factory": Connection}
