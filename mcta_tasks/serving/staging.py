"""Loads an edition as a new version, aside from the one that is served."""

import json
from datetime import UTC, datetime
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import Connection

from mcta_tasks.errors import MctaError
from mcta_tasks.serving.catalogue import MAX_ITEMS
from mcta_tasks.serving.database import Database, Lock, query
from mcta_tasks.serving.edition import ITEM, Edition
from mcta_tasks.serving.takedowns import Forgotten
from mcta_tasks.serving.versions import BY_VERSION, LISTS_PER_VERSION, Version, first_version

ITEM_BYTES = np.dtype(ITEM).itemsize


def stage(db: Database, edition: Edition, forgotten: Forgotten | None = None) -> Version:
    """Load and count an edition in one transaction. A run that has a version already gets that one back.

    `erase` takes the same lock. So an erasure either comes first, and `forgotten` finds its listeners here,
    or waits, and finds them in the new version. A listener's lists must all be in one frame.
    """
    with db.writing(Lock.ROWS) as connection:
        if known := first_version(connection, "WHERE run = :run", run=edition.run):
            return known
        count_up = "UPDATE mcta_database SET last_version = last_version + 1 RETURNING last_version"
        number = query(connection, count_up)[0][0]
        listeners, lists = _load_lists(connection, number, edition, forgotten)
        _load_catalogue(connection, number, edition)
        query(
            connection,
            """INSERT INTO mcta_versions (version, as_of, run, settings, made_at, listeners, lists, trending)
            VALUES (:number, :as_of, :run, :settings, :now, :listeners, :lists, :trending)""",
            number=number,
            as_of=str(edition.as_of),
            run=edition.run,
            settings=edition.settings,
            now=datetime.now(UTC).isoformat(),
            listeners=listeners,
            lists=lists,
            trending=edition.trending,
        )
        report = json.dumps(edition.report, default=str)
        query(connection, "INSERT INTO mcta_reports VALUES (:number, :report)", number=number, report=report)
        if not db.file:
            query(connection, f"ANALYZE mcta_pointer, {', '.join(BY_VERSION)}")
        version = first_version(connection, "WHERE run = :run", run=edition.run)
        assert version
        return version


def _load_lists(
    connection: Connection, number: int, edition: Edition, forgotten: Forgotten | None
) -> tuple[int, int]:
    digests = {digest for (digest,) in query(connection, "SELECT digest FROM mcta_erasures")}
    if digests and not forgotten:
        raise MctaError("The database records erasures, so staging needs a way to recognise them.")
    first, listeners, lists = number * LISTS_PER_VERSION, 0, 0
    for frame in edition.lists:
        frame = frame.cast({"user_id": pl.String, "list": pl.String})
        if digests and forgotten:
            erased = forgotten(digests, frame["user_id"].unique().to_list())
            frame = frame.filter(~pl.col("user_id").is_in(list(erased)))
        _check(frame)
        frame = frame.sort("user_id", "list").with_columns(id=pl.int_range(pl.len()) + first + lists)
        spans = frame.group_by("user_id", maintain_order=True).agg(
            first_list=pl.col("id").first(), last_list=pl.col("id").last()
        )
        tastes = frame.select("id", "name", "size", "share", "age", "fade").drop_nulls("size")
        _insert(connection, "mcta_lists", frame.select("id", "list", "items"))
        _insert(connection, "mcta_tastes", tastes.with_columns(pl.col("share", "age", "fade").cast(float)))
        _insert(connection, "mcta_listeners", spans.with_columns(version=number))
        listeners, lists = listeners + len(spans), lists + len(frame)
    counts = f"""SELECT (SELECT count(*) FROM mcta_listeners WHERE version = {number}),
        (SELECT count(*) FROM mcta_lists WHERE id >= {first})"""
    if (found := tuple(query(connection, counts)[0])) != (listeners, lists) or not lists:
        raise MctaError(
            f"The run made {lists} lists for {listeners} listeners, and the database took {found[1]} for "
            f"{found[0]}. Nothing was published."
        )
    return listeners, lists


def _check(frame: pl.DataFrame) -> None:
    size = pl.col("items").bin.size()
    faults = {
        "a list twice": pl.struct("user_id", "list").is_duplicated(),
        "a list with a broken item": size % ITEM_BYTES != 0,
        f"a list of more than {MAX_ITEMS} tracks": size > MAX_ITEMS * ITEM_BYTES,
    }
    for fault, is_so in faults.items():
        if frame.select(is_so.any()).item():
            raise MctaError(f"A listener has {fault}. Nothing was published.")


def _load_catalogue(connection: Connection, number: int, edition: Edition) -> None:
    tables = {
        "mcta_tracks": _coded(edition.tracks, "track", "track_id", "title", "artist"),
        "mcta_phrases": _coded(edition.phrases, "phrase", "text"),
        "mcta_similar_tracks": _coded(edition.similar_tracks, "track", "items"),
        "mcta_artist_tracks": _coded(edition.artist_tracks, "track", "artist", "rank"),
        "mcta_similar_artists": edition.similar_artists.select("artist", "rank", "neighbour", "cosine"),
    }
    for table, frame in tables.items():
        _insert(connection, table, frame.with_columns(version=number))


def _coded(frame: pl.DataFrame, key: str, *others: str) -> pl.DataFrame:
    codes = frame[key].to_numpy().astype("<u4").view("V4").tolist()
    return frame.select(*others).with_columns(code=pl.Series(codes, dtype=pl.Binary))


def _insert(connection: Connection, table: str, frame: pl.DataFrame) -> None:
    driver: Any = connection.connection.driver_connection
    target = f"{table} ({', '.join(frame.columns)})"
    if connection.dialect.name == "postgresql":
        frame = frame.with_columns(pl.col(pl.String).str.replace_all("\0", "\ufffd"))  # its text has no NUL
        with driver.cursor().copy(f"COPY {target} FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types([_postgres_type(dtype) for dtype in frame.dtypes])
            for row in frame.iter_rows():
                copy.write_row(row)
        return
    # Many rows to a statement take half the time of one row each.
    marks, rows = f"({','.join('?' * frame.width)})", frame.iter_rows()
    while batch := list(islice(rows, 200)):
        driver.execute(f"INSERT INTO {target} VALUES {','.join([marks] * len(batch))}", [*chain(*batch)])


def _postgres_type(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "int8" if dtype.is_integer() else "float8"
    return "bytea" if dtype == pl.Binary else "text"
