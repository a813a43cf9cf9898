"""Rights hold for every version, as blocks do.

A track that a file no longer lists keeps those that it had.
"""

from uuid import uuid4

import polars as pl
from sqlalchemy import Connection

from mcta_tasks.serving.database import Database, Lock, query
from mcta_tasks.serving.ledgers import for_keys, read_ledger, write_ledger

UNLIMITED = {"available": True, "explicit": False, "territories": "", "release_date": None}


def update_rights(db: Database, listed: pl.LazyFrame) -> None:
    """`listed` has track_id and the rights. Only the tracks that some version has had are kept."""
    with db.writing(Lock.ROWS) as connection:
        known = listed.join(known_ids(connection).lazy(), on="track_id", how="semi").collect()
        if write_rights(db, connection, known):
            query(connection, "UPDATE mcta_pointer SET blocks = :stamp", stamp=uuid4().hex)


def known_ids(connection: Connection) -> pl.DataFrame:
    """Every track_id that was ever published, in the order of their codes."""
    if (known := read_ledger(connection, "codes")) is not None:
        return known
    rows = query(connection, "SELECT DISTINCT track_id FROM mcta_recordings ORDER BY 1")  # from format 1
    return pl.DataFrame({"track_id": [track for (track,) in rows]}, {"track_id": pl.String})


def write_rights(db: Database, connection: Connection, listed: pl.DataFrame) -> bool:
    """Whether any changed."""
    rows = listed.select(
        "track_id", *(pl.col(n) if v is None else pl.col(n).fill_null(v) for n, v in UNLIMITED.items())
    )
    limited = rows.filter(
        ~pl.all_horizontal(pl.col(name).eq_missing(value) for name, value in UNLIMITED.items())
    )
    before = read_ledger(connection, "mcta_rights")
    before = limited.clear() if before is None else before
    differing = {"on": rows.columns, "how": "anti", "nulls_equal": True}
    gone = before.join(rows, on="track_id", how="semi").join(limited, **differing)  # type: ignore[arg-type]
    new = limited.join(before, **differing)  # type: ignore[arg-type]
    if len(gone) or len(new):
        for_keys(db, connection, "DELETE FROM mcta_rights WHERE", gone["track_id"])
        db.dialect.insert(
            connection,
            "mcta_rights",
            new.sort("track_id").with_columns(pl.col("territories").replace("", None)),
        )
        write_ledger(
            connection, "mcta_rights", pl.concat([before.join(gone, on="track_id", how="anti"), new])
        )
    return bool(len(gone) or len(new))
