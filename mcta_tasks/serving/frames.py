"""Many listeners' lists at once, unpacked with NumPy: a sample for the last gate, or all for a file."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import Connection, bindparam, text

from mcta_tasks.errors import MctaError
from mcta_tasks.serving.choosing import ANYONE, Audience
from mcta_tasks.serving.database import Database, query
from mcta_tasks.serving.items import FIELDS, FULL_SCORE, ITEM, MAX_ITEMS
from mcta_tasks.serving.reading import Reader
from mcta_tasks.serving.snapshot import LIVE, RECORDINGS, Recording, Snapshot
from mcta_tasks.serving.versions import Version

LISTENERS_AT_ONCE = 2000
LISTS = """SELECT u.user_id, l.list, l.items FROM mcta_listeners u CROSS JOIN mcta_lists l
    WHERE u.version = :version AND u.user_id IN :users AND {theirs} AND (:any OR l.list IN :names)
    ORDER BY u.user_id, l.id"""


def sample_lists(
    db: Database, version: Version, user_ids: Iterable[str], names: Sequence[str] = (), top: int = MAX_ITEMS
) -> pl.DataFrame:
    """user_id, list, rank and track_id, as the run made them: blocked tracks are not left out."""
    with db.reading() as connection:
        items = pl.concat(_unpacked(db, connection, version.number, sorted(set(user_ids)), names, top))
        codes = items["track"].unique().to_numpy().astype("<u4")
        select = f"SELECT code, track_id FROM mcta_recordings WHERE {LIVE} AND code {db.dialect.AMONG}"
        batches = (codes[at : at + MAX_ITEMS].tobytes() for at in range(0, len(codes), MAX_ITEMS))
        rows = [
            row for batch in batches for row in query(connection, select, version=version.number, codes=batch)
        ]
    tracks = _coded(rows, "track", track_id=pl.String)
    return _ranked(items, tracks).select("user_id", "list", "rank", "track_id")


def count_listeners(db: Database, old: Version, new: Version) -> tuple[int, int]:
    """How many listeners the old version has, and how many of them the new one has too."""
    counts = """SELECT count(*), count(n.user_id) FROM mcta_listeners o
        LEFT JOIN mcta_listeners n ON n.version = :new AND n.user_id = o.user_id WHERE o.version = :old"""
    before, kept = db.rows(counts, old=old.number, new=new.number)[0]
    return before, kept


def export_lists(
    db: Database, path: Path, as_of: date | None = None, name: str | None = None, audience: Audience = ANYONE
) -> int:
    """Write what the view shows, with titles and artists, and count the rows. The file appears whole."""
    write = {".parquet": _write_parquet, ".csv": _write_csv}.get(path.suffix.lower())
    if not write:
        raise MctaError(f"{path} must end in .parquet or .csv.")
    if not path.parent.is_dir():
        raise MctaError(f"There is no folder {path.parent}. Make it first.")
    with closing(Reader(db)) as reader:
        served = reader.snapshot(as_of)
    with db.reading() as connection, TemporaryDirectory(dir=path.parent, prefix=".mcta-") as folder:
        draft = Path(folder, path.name)
        rows = sum(write(_served_rows(db, connection, served, name, audience), draft))
        if name and not rows:
            raise MctaError(f"No listener has a list {name!r}. Try for_you, discover or mix_1.")
        draft.replace(path)
    return rows


def _served_rows(
    db: Database, connection: Connection, served: Snapshot, name: str | None, audience: Audience
) -> Iterator[pl.DataFrame]:
    version, as_of, texts = (
        served.version,
        served.as_of,
        dict.fromkeys(("track_id", "title", "artist"), pl.String),
    )
    rows = query(connection, f"{served.prefix} {RECORDINGS} TRUE", version=version, released=served.released)
    tracks = _coded(
        [(*row[:5], not audience.may_hear(Recording(*row))) for row in rows],
        "track",
        **texts,
        song=pl.Binary,
        withheld=pl.Boolean,
    )
    rows = query(
        connection,
        f"{served.prefix} SELECT code, text, names, otherwise FROM mcta_reasons WHERE version = :version",
        version=version,
    )
    unnamed = pl.col("names").is_in(tracks.filter("withheld")["song"].implode())
    phrases = _coded(rows, "phrase", text=pl.String, names=pl.Binary, otherwise=pl.String)
    phrases = phrases.select("phrase", pl.when(unnamed).then("otherwise").otherwise("text"))
    reason, also = (pl.col(part).replace_strict(*phrases) for part in ("reason", "also"))
    tracks = tracks.filter(~pl.col("withheld"))
    users = query(connection, f"SELECT user_id FROM mcta_listeners WHERE version = {version} ORDER BY 1")
    for items in _unpacked(db, connection, version, [user for (user,) in users], [name] if name else []):
        yield _ranked(items, tracks).select(
            *("user_id", "list", "rank", "track_id", "title", "artist"),
            score=(pl.col("score") / FULL_SCORE).round(5),
            reason=reason + also,
            as_of=as_of,
            version=version,
        )


def _write_parquet(frames: Iterator[pl.DataFrame], path: Path) -> Iterator[int]:
    from pyarrow.parquet import ParquetWriter

    first = next(frames).to_arrow()
    with ParquetWriter(path, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        yield len(first)
        for frame in frames:
            writer.write_table(frame.to_arrow())
            yield len(frame)


def _write_csv(frames: Iterator[pl.DataFrame], path: Path) -> Iterator[int]:
    # A leading apostrophe keeps a spreadsheet from running a cell as a formula.
    as_text = pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1")
    with path.open("wb") as file:
        for index, frame in enumerate(frames):
            frame.with_columns(as_text).write_csv(file, include_header=index == 0)
            yield len(frame)


def _coded(rows: Sequence[Sequence[Any]], key: str, **columns: Any) -> pl.DataFrame:
    frame = _frame(rows, {key: pl.Binary} | columns)
    return frame.with_columns(pl.col(key).bin.reinterpret(dtype=pl.UInt32, endianness="little"))


def _unpacked(
    db: Database,
    connection: Connection,
    version: int,
    user_ids: list[str],
    names: Sequence[str],
    top: int = MAX_ITEMS,
) -> Iterator[pl.DataFrame]:
    """The `top` items of the lists with these names, or with no name of all."""
    select = text(LISTS.format(theirs=db.dialect.THEIR_LISTS)).bindparams(
        bindparam("users", expanding=True), bindparam("names", [*names, ""], expanding=True), any=not names
    )
    for start in range(0, len(user_ids) or 1, LISTENERS_AT_ONCE):
        users = user_ids[start : start + LISTENERS_AT_ONCE] or [""]
        rows = [
            (user, name, packed[: top * ITEM.size])
            for user, name, packed in connection.execute(select, {"version": version, "users": users})
        ]
        lists = _frame(rows, {"user_id": pl.String, "list": pl.String, "items": pl.Binary})
        items = np.frombuffer(b"".join(row[2] for row in rows), FIELDS)
        owner = np.repeat(np.arange(len(lists)), lists["items"].bin.size().to_numpy() // items.itemsize)
        yield lists.drop("items")[owner].with_columns(**{n: items[n].copy() for n, _ in FIELDS})


def _ranked(items: pl.DataFrame, tracks: pl.DataFrame) -> pl.DataFrame:
    kept = items.join(tracks, on="track", maintain_order="left")
    return kept.with_columns(rank=pl.int_range(1, pl.len() + 1, dtype=pl.Int32).over("user_id", "list"))


def _frame(rows: Sequence[Sequence[Any]], schema: dict[str, Any]) -> pl.DataFrame:
    return pl.DataFrame(list(map(tuple, rows)), schema=schema, orient="row")
