"""Loads an contents as a new version, aside from the one that is served."""

import json
from datetime import UTC, datetime

import polars as pl
from sqlalchemy import Connection

from mcta_tasks.errors import MctaError
from mcta_tasks.serving.contents import Contents
from mcta_tasks.serving.database import Database, Lock, query
from mcta_tasks.serving.items import ITEM, MAX_ITEMS
from mcta_tasks.serving.takedowns import Forgotten
from mcta_tasks.serving.versions import BY_VERSION, LISTS_PER_VERSION, Version, first_version


def stage(db: Database, contents: Contents, forgotten: Forgotten | None = None) -> Version:
    """Load and count an contents in one transaction. A run that has a version already gets that one back.

    `erase` takes the same lock. So an erasure either comes first, and `forgotten` finds its listeners here,
    or waits, and finds them in the new version. A listener's lists must all be in one frame.
    """
    with db.writing(Lock.ROWS) as connection:
        if known := first_version(connection, "WHERE run = :run", run=contents.run):
            return known
        count_up = "UPDATE mcta_database SET last_version = last_version + 1 RETURNING last_version"
        number = query(connection, count_up)[0][0]
        listeners, lists = _load_lists(db, connection, number, contents, forgotten)
        _load_shared(db, connection, number, contents)
        query(
            connection,
            """INSERT INTO mcta_versions (version, as_of, run, settings, made_at, listeners, lists, trending)
            VALUES (:number, :as_of, :run, :settings, :now, :listeners, :lists, :trending)""",
            number=number,
            as_of=str(contents.as_of),
            run=contents.run,
            settings=contents.settings,
            now=datetime.now(UTC).isoformat(),
            listeners=listeners,
            lists=lists,
            trending=contents.trending,
        )
        report = json.dumps(contents.report, default=str)
        query(connection, "INSERT INTO mcta_reports VALUES (:number, :report)", number=number, report=report)
        db.dialect.after_loading(connection, ["mcta_pointer", *BY_VERSION])
        version = first_version(connection, "WHERE run = :run", run=contents.run)
        assert version
        return version


def _load_lists(
    db: Database, connection: Connection, number: int, contents: Contents, forgotten: Forgotten | None
) -> tuple[int, int]:
    digests = {digest for (digest,) in query(connection, "SELECT digest FROM mcta_erasures")}
    if digests and not forgotten:
        raise MctaError("The database records erasures, so staging needs a way to recognise them.")
    first, listeners, lists = number * LISTS_PER_VERSION, 0, 0
    for frame in contents.lists:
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
        db.dialect.insert(connection, "mcta_lists", frame.select("id", "list", "items"))
        db.dialect.insert(
            connection, "mcta_tastes", tastes.with_columns(pl.col("share", "age", "fade").cast(float))
        )
        db.dialect.insert(connection, "mcta_listeners", spans.with_columns(version=number))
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
        "a list with a broken item": size % ITEM.size != 0,
        f"a list of more than {MAX_ITEMS} tracks": size > MAX_ITEMS * ITEM.size,
    }
    for fault, is_so in faults.items():
        if frame.select(is_so.any()).item():
            raise MctaError(f"A listener has {fault}. Nothing was published.")


def _load_shared(db: Database, connection: Connection, number: int, contents: Contents) -> None:
    tables = {
        "mcta_tracks": _coded(contents.tracks, "track", "track_id", "title", "artist"),
        "mcta_phrases": _coded(contents.phrases, "phrase", "text"),
        "mcta_similar_tracks": _coded(contents.similar_tracks, "track", "items"),
        "mcta_artist_tracks": _coded(contents.artist_tracks, "track", "artist", "rank"),
        "mcta_similar_artists": contents.similar_artists.select("artist", "rank", "neighbour", "cosine"),
    }
    for table, frame in tables.items():
        db.dialect.insert(connection, table, frame.with_columns(version=number))


def _coded(frame: pl.DataFrame, key: str, *others: str) -> pl.DataFrame:
    codes = frame[key].to_numpy().astype("<u4").view("V4").tolist()
    return frame.select(*others).with_columns(code=pl.Series(codes, dtype=pl.Binary))
