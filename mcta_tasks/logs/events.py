"""One file's events, with every row accounted for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from mcta_tasks.logs import exports
from mcta_tasks.logs.columns import names_tracks
from mcta_tasks.logs.duplicates import KEY, number_repeats
from mcta_tasks.logs.files import is_clutter, is_export_part, is_side_file
from mcta_tasks.logs.formats import ROW, Cells, Reader, Unreadable, fold, inside, tables_in
from mcta_tasks.logs.listeners import listener_of
from mcta_tasks.logs.reasons import FAULTS, Reason
from mcta_tasks.logs.rows import REASON, Rows, log_roles, read_rows, wanted_in_logs, with_partitions
from mcta_tasks.settings.logs import Logs
from mcta_tasks.store import File, list_files
from mcta_tasks.tables import LEFT_OUT, LOG, NAMES

__all__ = ["FAULTS", "VERSION", "ParsedLog", "Reason", "read_log"]

VERSION = 1
"""Raise it whenever the same file would give another result: results are cached by it."""


@dataclass(frozen=True)
class ParsedLog:
    events: pl.DataFrame
    names: pl.DataFrame
    left_out: pl.DataFrame
    """In a zip or an export's folder, row numbers run on from one member to the next, in order of name."""
    rows: int
    readings: tuple[tuple[str, dict[str, str]], ...] = ()
    """For each table, its format and its own name for each column that was used."""
    listeners: tuple[str, ...] = ()
    """The names given to personal exports."""
    passed_over: tuple[str, ...] = ()
    """The file, or those of its members, that turned out not to be logs."""


def read_log(file: File, settings: Logs) -> ParsedLog:
    """The result depends on the file and the settings alone, so future dates are kept."""
    tables, passed_over = [], []
    for member, read in _members(file, settings):
        rows = None if member and is_clutter(member) else _read_table(file, member, read, settings)
        if rows:
            tables.append(rows)
        else:
            passed_over.append(f"{file.name.rstrip('/')}/{member}".rstrip("/"))
    if not tables:
        return ParsedLog(LOG.empty(), NAMES.empty(), LEFT_OUT.empty(), 0, passed_over=tuple(passed_over))
    frames = _numbered_on([table.frame for table in tables])
    kept, left_out = zip(*(_sift(frame) for frame in _with_feedback_named(frames)), strict=True)
    events = kept[0] if len(kept) == 1 else pl.concat(kept, how="diagonal")
    gone = [frame for frames_of_one in left_out for frame in frames_of_one]
    if len(kept) > 1:
        first = events.select(pl.struct(*LOG.schema).is_first_distinct()).to_series()
        gone.append(_left_out(events.filter(~first), pl.lit(Reason.duplicate.value)))
        events = events.filter(first)
    return ParsedLog(
        events[list(LOG.schema)],
        _names(events),
        pl.concat(gone).sort("row") if gone else LEFT_OUT.empty(),
        sum(map(len, frames)),
        tuple((table.format, table.columns) for table in tables),
        tuple(sorted({t.listener for t in tables if t.listener and (events["user_id"] == t.listener).any()})),
        tuple(passed_over),
    )


def _members(file: File, settings: Logs) -> Iterator[tuple[str, Reader]]:
    if not file.name.endswith("/"):
        yield from tables_in(file, settings.encoding)
        return
    for part in list_files(file.url):
        if is_export_part(part.name):
            yield from ((part.name, read) for _, read in tables_in(part, settings.encoding))


def _read_table(file: File, member: str, read: Reader, settings: Logs) -> Rows | None:
    """None for what is plainly not a log. Anything doubtful is an error, or plays could go missing unseen."""
    path = f"{file.url.rstrip('/')}/{member}".rstrip("/")
    with inside(path):
        cells = None
        try:
            cells = read(wanted_in_logs(settings))
            if not cells.header:
                return None
            return read_rows(with_partitions(cells, path), settings, listener_of(file, member))
        except Unreadable:
            alone = not member and (settings.path or "").endswith(file.name)
            if not alone and _is_other_table(path, cells, settings):
                return None
            raise


def _is_other_table(path: str, cells: Cells | None, settings: Logs) -> bool:
    if cells is None:
        return is_side_file(path)
    roles = log_roles(cells, settings)
    is_log = names_tracks(roles) and "timestamp" in roles and ("user_id" in roles or bool(settings.listener))
    if is_log or exports.recognise(cells.header):
        return False
    names = {fold(name) for name in cells.header}
    describes = bool(roles.keys() & {"title", "artist"} or names & {"labels", "available"})
    is_tracks = (
        describes and ("track_id" in roles or "id" in names) and not roles.keys() & {"user_id", "timestamp"}
    )
    is_posts = len(names) <= 5 and bool(names & {"emotion", "text"}) and not names_tracks(roles)
    is_prose = bool(re.search(r"\.txt$", path, re.I)) and not roles and len(names) < 3
    return is_tracks or is_posts or is_prose or is_side_file(path)


def _numbered_on(frames: list[pl.DataFrame]) -> list[pl.DataFrame]:
    numbered, before = [], 0
    for frame in frames:
        numbered.append(frame.with_columns(pl.col(ROW) + before) if before else frame)
        before += frame[ROW][-1] if len(frame) else 0
    return numbered


def _with_feedback_named(frames: list[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """ListenBrainz feedback has only recording ids. The listens beside it say which tracks those are."""
    listens = [
        frame.select("msid", "mbid", "track_id").drop_nulls("track_id") for frame in frames if "msid" in frame
    ]
    for frame in frames:
        if "msid" in frame and frame["track_id"].has_nulls():
            for key in ("msid", "mbid"):
                known = pl.concat(listens).drop_nulls(key).unique(key, keep="first")
                found = pl.col(key).replace_strict(
                    known[key], known["track_id"], default=None, return_dtype=pl.String
                )
                frame = frame.with_columns(pl.col("track_id").fill_null(found))
        if frame["track_id"].has_nulls():
            unnamed = pl.when(pl.col("track_id").is_null()).then(pl.lit(Reason.unnamed.value, REASON))
            frame = frame.with_columns(
                reason=pl.coalesce("reason", unnamed) if "reason" in frame else unnamed
            )
        yield frame


def _sift(frame: pl.DataFrame) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    """A table's events, and the rows that it leaves out."""
    gone = []
    if "reason" in frame:
        gone.append(_left_out(frame.drop_nulls("reason"), pl.col("reason")))
        frame = frame.filter(pl.col("reason").is_null())
    repeats, duplicates = number_repeats(frame[KEY])
    frame = frame.hstack([repeats.alias("repeat")])
    if duplicates is not None:
        gone.append(_left_out(frame.filter(duplicates), pl.lit(Reason.duplicate.value)))
        frame = frame.filter(~duplicates)
    return frame, gone


def _left_out(frame: pl.DataFrame, reason: pl.Expr) -> pl.DataFrame:
    return frame.select(row=ROW, reason=reason.cast(pl.String))


def _names(events: pl.DataFrame) -> pl.DataFrame:
    present = [name for name in ("artist", "title") if name in events]
    if not present:
        return NAMES.empty()
    named = events.filter(pl.any_horizontal(pl.col(present).is_not_null()))
    firsts = named.group_by("track_id", *present).agg(first=pl.col("timestamp").min())
    return pl.concat([NAMES.empty(), firsts], how="diagonal").sort(pl.all())
