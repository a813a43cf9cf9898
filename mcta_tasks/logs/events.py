"""One file's events, with every row accounted for."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from urllib.parse import unquote

import polars as pl

from mcta_tasks.logs.columns import MissingColumn, find_roles, spellings
from mcta_tasks.logs.cures import offer
from mcta_tasks.logs.duplicates import equal_rows_before, with_repeats
from mcta_tasks.logs.files import PEOPLE_OR_THINGS, SIDE_FILE, is_clutter, is_export_part
from mcta_tasks.logs.formats import ROW, Cells, ReadCells, Unreadable, Wanted, fold, inside, tables_in
from mcta_tasks.logs.listeners import listener_of
from mcta_tasks.logs.reasons import FEWEST_ROWS, WIDESPREAD, Reason
from mcta_tasks.logs.rows import REASON, Rows, log_roles, read_rows, wanted_in_logs
from mcta_tasks.settings.logs import Logs
from mcta_tasks.store import File, list_files
from mcta_tasks.tables import EVENT, LEFT_OUT, LOG, NAMES, POSTS, TRACKS

NO_NAMES, NONE_LEFT_OUT = NAMES.empty(), LEFT_OUT.empty()


@dataclass(frozen=True)
class ParsedLog:
    events: pl.DataFrame
    """The table LOG, and `source` if the file has one."""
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
    addresses: dict[str, int] = field(default_factory=dict)
    """By ISO date, the rows whose id is an e-mail or IP address."""


def read_log(file: File, settings: Logs) -> ParsedLog:
    """The result depends on the file and the settings alone, so future dates are kept."""
    tables, passed_over = [], []
    for member, read in _members(file):
        rows = None if member and is_clutter(member) else _read_table(file, member, read, settings)
        if rows:
            tables.append(rows)
        else:
            passed_over.append(f"{file.name.rstrip('/')}/{member}".rstrip("/"))
    if not tables:
        return ParsedLog(LOG.empty(), NO_NAMES, NONE_LEFT_OUT, 0, passed_over=tuple(passed_over))
    frames = _numbered_on([table.frame for table in tables])
    events, left_out = _sift(list(_with_feedback_named(frames)))
    events = _with_verdicts(events)
    return ParsedLog(
        events.select(*LOG.schema, pl.col("^source$").fill_null(0)),
        _names(events),
        left_out,
        sum(map(len, frames)),
        tuple((table.format, table.columns) for table in tables),
        tuple(sorted({t.listener for t in tables if t.listener and (events["user_id"] == t.listener).any()})),
        tuple(passed_over),
        _addresses(frames),
    )


def _members(file: File) -> Iterator[tuple[str, ReadCells]]:
    if not file.name.endswith("/"):
        yield from tables_in(file)
        return
    for part in list_files(file.url):
        if is_export_part(part.name):
            yield from ((part.name, read) for _, read in tables_in(part))


def _read_table(file: File, member: str, read: ReadCells, settings: Logs) -> Rows | None:
    """None for what is plainly not a log. Anything doubtful is an error, or plays could go missing unseen."""
    path = f"{file.url.rstrip('/')}/{member}".rstrip("/")
    name, cells = f"{file.name}/{member}".rstrip("/"), None
    rows_of = partial(read_rows, file_name=name, owner=listener_of(file, member))

    def read_whole(wanted: Wanted) -> Cells:
        return _with_partitions(read(wanted), path)

    with inside(path):
        try:
            cells = read_whole(wanted_in_logs(settings))
            return (
                _with_malformed(rows_of(cells, settings), cells) if cells.header or len(cells.frame) else None
            )
        except Unreadable as error:
            missing, alone = isinstance(error, MissingColumn), (settings.path or "").endswith(name)
            if cells and missing and not alone and _is_side_table(path, cells, settings):
                return None
            lines = offer(read_whole, rows_of, settings, error.cure) if missing or error.cure else ""
            raise Unreadable(f"{error}{lines}") from None


def _with_partitions(cells: Cells, path: str) -> Cells:
    """A folder such as `event=like` holds a column that its files omit. Times there are too coarse."""
    present = {fold(name) for name in cells.header} | set(spellings(["timestamp"], {})["timestamp"])
    pairs = (unquote(folder).partition("=") for folder in path.split("/")[:-1] if "=" in folder)
    added = {name: None if value == "__HIVE_DEFAULT_PARTITION__" else value for name, _, value in pairs}
    columns = [
        pl.lit(text, pl.String).alias(name) for name, text in added.items() if fold(name) not in present
    ]
    return replace(cells, frame=cells.frame.with_columns(columns)) if columns and cells.header else cells


def _with_malformed(rows: Rows, cells: Cells) -> Rows:
    """A rare one is left out. Many mean that the others may be misread too."""
    if not cells.malformed:
        return rows
    cells.refuse_malformed(min(WIDESPREAD * max(len(cells.frame), FEWEST_ROWS), len(cells.frame)))
    numbers = pl.DataFrame({ROW: list(cells.malformed)}, {ROW: pl.UInt32})
    malformed = numbers.with_columns(reason=pl.lit(Reason.malformed.value, REASON))
    return replace(rows, frame=pl.concat([rows.frame, malformed], how="diagonal").sort(ROW))


def _is_side_table(path: str, cells: Cells, settings: Logs) -> bool:
    """Whether it holds tracks, listeners, posts or prose."""
    roles = log_roles(cells, settings)
    is_listing = not roles.keys() >= {"user_id", "track_id"} and PEOPLE_OR_THINGS.search(path)
    key = next((roles[role] for role in ("user_id", "track_id", "title") if role in roles), ROW)
    if SIDE_FILE.search(path) or (
        is_listing and ("timestamp" not in roles or cells.frame[key].is_unique().all())
    ):
        return True
    if "track_id" in roles:
        ids = cells.frame[roles["track_id"]]
        described = find_roles(cells.header, spellings(TRACKS.schema, settings.track_columns))
        return len(described) > 1 and not roles.keys() & {"user_id", "timestamp"} and ids.is_unique().all()
    posts = find_roles(cells.header, spellings(POSTS.schema, settings.post_columns))
    is_posts = posts.keys() & {"emotion", "text"} and len(posts) == len(cells.header)
    return bool(is_posts) or (path.lower().endswith(".txt") and not roles and len(cells.header) == 1)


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


def _sift(frames: list[pl.DataFrame]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The events, and the rows left out."""
    gone = [
        f.drop_nulls("reason").select(ROW, pl.col("reason").cast(pl.String)) for f in frames if "reason" in f
    ]
    kept = [with_repeats(f.filter(pl.col("reason").is_null()) if "reason" in f else f) for f in frames]
    events = kept[0] if len(kept) == 1 else pl.concat(kept, how="diagonal")
    if (earlier := equal_rows_before(events[list(LOG.schema)])).max():
        gone.append(events.filter(earlier > 0).select(ROW, reason=pl.lit(Reason.duplicate.value)))
        events = events.filter(earlier == 0)
    return events, pl.concat(gone).rename({ROW: "row"}).sort("row") if gone else NONE_LEFT_OUT


def _with_verdicts(events: pl.DataFrame) -> pl.DataFrame:
    """A play that is marked as liked is two events."""
    for flag, kind in ("liked", "like"), ("disliked", "dislike"):
        if flag in events:
            marked = events.filter(flag, pl.col("event").is_in(["play", "skip"]))
            events = pl.concat([events, marked.with_columns(event=pl.lit(kind, EVENT))])
    return events


def _addresses(frames: list[pl.DataFrame]) -> dict[str, int]:
    times = (f.filter(reason=Reason.identifying_id.value)["timestamp"] for f in frames if "reason" in f)
    return dict(Counter(day for some in times for day in some.dt.to_string("%F").drop_nulls()))


def _names(events: pl.DataFrame) -> pl.DataFrame:
    present = [name for name in ("artist", "title") if name in events]
    if not present:
        return NO_NAMES
    named = events.filter(pl.any_horizontal(pl.col(present).is_not_null()), pl.col("event") != "impression")
    firsts = named.group_by("track_id", *present).agg(first=pl.col("timestamp").min())
    return pl.concat([NO_NAMES, firsts], how="diagonal").sort(pl.all())
