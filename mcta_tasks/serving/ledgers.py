"""Writing only what changed. A ledger has a hash of each key's rows, as the last writer left them."""

import io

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


def share(
    db: Database, connection: Connection, table: str, key: str, rows: pl.DataFrame, version: int
) -> None:
    """Make these the table's rows from this version on."""
    ledger = rows.select(key, hash=rows.hash_rows()).group_by(key).agg(pl.col("hash").bitwise_xor())
    before = read_ledger(connection, table)
    before = ledger.clear() if before is None else before
    gone, new = (a.join(b, on=[key, "hash"], how="anti") for a, b in ((before, ledger), (ledger, before)))
    for_keys(
        db, connection, f"UPDATE {table} SET until = {version - 1} WHERE until = {FOR_EVER} AND", gone[key]
    )
    changed = rows.join(new, on=key, how="semi").sort(key)
    db.dialect.insert(connection, table, changed.with_columns(since=version, until=FOR_EVER))
    if len(gone) or len(new):
        write_ledger(connection, table, ledger)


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
