"""Writing only what changed. A ledger has a hash of each key's rows, as the last writer left them."""

import io
from itertools import permutations
from typing import NamedTuple

import polars as pl
from sqlalchemy import Connection

from mcta_tasks.serving.database import Database, query

FOR_EVER = 2**62


def read_ledger(connection: Connection, name: str) -> pl.DataFrame | None:
    rows = query(connection, "SELECT content FROM mcta_ledgers WHERE name = :name", name=name)
    return pl.read_parquet(bytes(rows[0][0])) if rows else None


def write_ledger(connection: Connection, name: str, ledger: pl.DataFrame) -> None:
    ledger.write_parquet(content := io.BytesIO(), compression="lz4", statistics=False)
    upsert = """INSERT INTO mcta_ledgers VALUES (:name, :content)
        ON CONFLICT (name) DO UPDATE SET content = excluded.content"""
    query(connection, upsert, name=name, content=content.getvalue())


class Change(NamedTuple):
    ledger: pl.DataFrame
    gone: pl.Series
    """The keys whose rows no longer hold."""
    rows: pl.DataFrame


def change_to(rows: pl.DataFrame, before: pl.DataFrame | None) -> Change:
    """From a table's ledger to these rows, whose key is their first column."""
    ledger = rows.select(key := rows.columns[0], hash=rows.hash_rows())
    if "rank" in rows:  # a key has several
        ledger = ledger.group_by(key).agg(pl.col("hash").bitwise_xor())
    before = ledger.clear() if before is None else before
    gone, new = (
        a[key].filter(~a["hash"].is_in(b["hash"].implode())) for a, b in permutations([before, ledger])
    )
    return Change(ledger, gone, rows.filter(rows[key].is_in(new.implode())).sort(key))


def share(db: Database, connection: Connection, table: str, change: Change, version: int) -> None:
    """Make the change from this version on."""
    for_keys(
        db, connection, f"UPDATE {table} SET until = {version - 1} WHERE until = {FOR_EVER} AND", change.gone
    )
    db.dialect.insert(connection, table, change.rows.with_columns(since=version, until=FOR_EVER))
    if len(change.gone) or len(change.rows):
        write_ledger(connection, table, change.ledger)


def for_keys(db: Database, connection: Connection, statement: str, keys: pl.Series) -> None:
    """`statement` ends where a condition may follow."""
    if len(keys):
        query(
            connection,
            f"CREATE TEMP TABLE mcta_keys ({keys.name} {'TEXT' if keys.dtype == pl.String else 'BYTEA'})",
        )
        db.dialect.insert(connection, "mcta_keys", keys.sort().to_frame())
        query(connection, f"{statement} {keys.name} IN (SELECT * FROM mcta_keys)")
        query(connection, "DROP TABLE mcta_keys")
