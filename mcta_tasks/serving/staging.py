"""Loads a run's contents as a new version, aside from the one that is served."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import polars as pl
from sqlalchemy import Connection

from mcta_tasks.errors import MctaError
from mcta_tasks.model.arrays import Array, Ragged
from mcta_tasks.model.together import Neighbours
from mcta_tasks.serving.contents import Contents
from mcta_tasks.serving.database import Database, Lock, query
from mcta_tasks.serving.items import FIELDS, FULL_SCORE, ITEM, MAX_ITEMS, pack, stored_scores
from mcta_tasks.serving.ledgers import Change, change_to, read_ledger, share, write_ledger
from mcta_tasks.serving.rights import known_ids, write_rights
from mcta_tasks.serving.takedowns import Forgotten
from mcta_tasks.serving.versions import BY_VERSION, LISTS_PER_VERSION, SHARED, Version, first_version

RECORDING = ("code", "track_id", "title", "artist", "song", "work", "performer", "artist_id", "album", "isrc")


def stage(db: Database, contents: Contents, forgotten: Forgotten | None = None) -> Version:
    """Load and count it in one transaction. A run that has a version already gets that one back.

    `erase` takes the same lock. So an erasure either comes first, and `forgotten` finds its listeners here,
    or waits, and finds them in the new version.
    """
    with db.writing(Lock.ROWS) as connection:
        if known := first_version(connection, "WHERE run = :run", run=contents.run):
            return known
        loader = _Loader(db, connection, contents)
        with ThreadPoolExecutor(1) as aside:
            changes = aside.submit(loader.changes, [read_ledger(connection, table) for table in SHARED])
            listeners, lists = loader.load_lists(forgotten)
            loader.load_phrases()
        for table, change in zip(SHARED, changes.result(), strict=True):
            share(db, connection, table, change, loader.number)
        query(
            connection,
            """INSERT INTO mcta_versions (version, as_of, run, settings, made_at, listeners, lists, trending)
            VALUES (:number, :as_of, :run, :settings, :now, :listeners, :lists, :trending)""",
            number=loader.number,
            as_of=str(contents.as_of),
            run=contents.run,
            settings=contents.settings,
            now=datetime.now(UTC).isoformat(),
            listeners=listeners,
            lists=lists,
            trending=loader.recoded(pl.Series([contents.trending])).item(),
        )
        report = json.dumps(contents.report, default=str)
        query(
            connection,
            "INSERT INTO mcta_reports VALUES (:number, :report)",
            number=loader.number,
            report=report,
        )
        db.dialect.after_loading(connection, ["mcta_pointer", "mcta_rights", *BY_VERSION, *SHARED])
        version = first_version(connection, "WHERE run = :run", run=contents.run)
        assert version
        return version


class _Loader:
    """A recording keeps its code from version to version, so that they can share the catalogue."""

    def __init__(self, db: Database, connection: Connection, contents: Contents) -> None:
        self.db, self.connection, self.contents = db, connection, contents
        count_up = "UPDATE mcta_database SET last_version = last_version + 1 RETURNING last_version"
        self.number: int = query(connection, count_up)[0][0]
        recordings, known = contents.recordings, known_ids(connection)
        code = recordings.select("track_id").join(
            known.with_row_index("code"), on="track_id", how="left", maintain_order="left"
        )["code"]
        new = recordings.filter(code.is_null())
        write_ledger(connection, "codes", pl.concat([known, new.select("track_id")]))
        write_rights(db, connection, new)  # whatever the gates then say of the file that they come from
        self.code = code.fill_null(code.is_null().cum_sum() + len(known) - 1).to_numpy()
        codes = recordings.select("track", code=self.code)
        self.song = codes.group_by("track").agg(pl.min("code")).sort("track")["code"].to_numpy()

    def recoded(self, packed: pl.Series) -> pl.Series:
        starts, items = Ragged.unpacked(packed, np.dtype(FIELDS))
        items = items.view(np.uint8).copy().view(items.dtype)
        items["track"] = self.code[items["track"]]
        return Ragged(starts, items).packed().alias(packed.name)

    def load_lists(self, forgotten: Forgotten | None) -> tuple[int, int]:
        connection, first, made = self.connection, self.number * LISTS_PER_VERSION, Counter[str]()
        digests = {digest for (digest,) in query(connection, "SELECT digest FROM mcta_erasures")}
        if digests and not forgotten:
            raise MctaError("The database records erasures, so staging needs a way to recognise them.")
        for tables in _one_ahead(self._chunks(first, digests, forgotten)):
            for table, rows in tables.items():
                self.db.dialect.insert(connection, table, rows)
                made[table] += len(rows)
        listeners, lists = made["mcta_listeners"], made["mcta_lists"]
        counts = f"""SELECT (SELECT count(*) FROM mcta_listeners WHERE version = {self.number}),
            (SELECT count(*) FROM mcta_lists WHERE id >= {first})"""
        if (found := tuple(query(connection, counts)[0])) != (listeners, lists) or not lists:
            raise MctaError(
                f"The run made {lists} lists for {listeners} listeners, and the database took {found[1]} for "
                f"{found[0]}. Nothing was published."
            )
        return listeners, lists

    def _chunks(
        self, first: int, digests: set[str], forgotten: Forgotten | None
    ) -> Iterator[dict[str, pl.DataFrame]]:
        """Each chunk's rows for the tables of listeners and their lists. `first` is the first list's id."""
        for frame, profiles in self.contents.chunks:
            if digests and forgotten:
                erased = forgotten(digests, frame["user_id"].unique().to_list())
                frame = frame.filter(~pl.col("user_id").is_in(list(erased)))
            _check(frame)
            frame = frame.sort("user_id", "list").with_columns(id=pl.int_range(pl.len()) + first)
            spans = frame.group_by("user_id", maintain_order=True).agg(
                first_list=pl.first("id"), last_list=pl.last("id")
            )
            tastes = frame.select("id", "key", "name", "size", pl.col("share", "age", "fade").cast(float))
            profiles = spans.join(profiles, on="user_id", maintain_order="left")
            songs = (self._songs(profiles[name]) for name in ("barred", "shunned", "heard"))
            arms = spans.join(
                profiles.select("user_id", "^arm$"), on="user_id", how="left", maintain_order="left"
            )
            yield {
                "mcta_lists": frame.select("id", "list", self.recoded(frame["items"])),
                "mcta_mixes": tastes.drop_nulls("size"),
                "mcta_profiles": profiles.select(pl.col("first_list").alias("id"), *songs),
                "mcta_listeners": arms.with_columns(version=self.number),
            }
            first += len(frame)

    def changes(self, ledgers: Iterable[pl.DataFrame | None]) -> list[Change]:
        """To each of the SHARED tables. It does not touch the database."""
        contents, code, song = self.contents, _as_bytes(self.code), _as_bytes(self.song)
        recordings, best = contents.recordings, contents.artist_tracks
        recordings = recordings.with_columns(
            code=code, song=song[recordings["track"]], work=song.gather(recordings["work"])
        )
        named, near, following, artists, tracks = ledgers
        return [
            change_to(recordings.select(RECORDING), named),
            self._change_of_links(contents.similar_tracks, near),
            self._change_of_links(contents.next_tracks, following),
            change_to(contents.similar_artists.select("artist", "rank", "neighbour", "cosine"), artists),
            change_to(best.select("artist", "rank", code=code[best["recording"]]), tracks),
        ]

    def _change_of_links(self, links: Neighbours, ledger: pl.DataFrame | None) -> Change:
        """Only the rows that changed are packed."""
        columns = {"track": self.code[links.track], "score": stored_scores(links.weight)}
        rows = pl.DataFrame(
            {"song": _as_bytes(self.song[: len(links.starts) - 1])}
            | {name: Ragged(links.starts, values).packed() for name, values in columns.items()}
        )
        change = change_to(rows.filter(np.diff(links.starts) > 0), ledger)
        (starts, track), (_, score) = (
            Ragged.unpacked(change.rows[name], values.dtype) for name, values in columns.items()
        )
        items = Ragged(starts, pack(track, 0, 0, score / FULL_SCORE)).packed()
        return change._replace(rows=change.rows.select("song", items=items))

    def load_phrases(self) -> None:
        phrases = self.contents.phrases
        phrases = phrases.with_columns(
            code=_as_bytes(phrases["phrase"].to_numpy()), names=_as_bytes(self.song).gather(phrases["names"])
        )
        rows = phrases.drop("phrase").sort("code").with_columns(version=self.number)
        self.db.dialect.insert(self.connection, "mcta_reasons", rows)

    def _songs(self, packed: pl.Series) -> pl.Series:
        starts, tracks = Ragged.unpacked(packed, np.dtype("<i4"))
        return Ragged(starts, self.song[tracks]).packed().alias(packed.name)


def _one_ahead[T](items: Iterator[T]) -> Iterator[T]:
    """The database takes rows on one core, so the next ones are prepared on another."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def _as_bytes(codes: Array) -> pl.Series:
    return Ragged(np.arange(len(codes) + 1), codes.astype("<u4")).packed()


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
