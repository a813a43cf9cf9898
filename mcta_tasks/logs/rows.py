"""One table's cells as rows that are events, or that say why they are not."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import get_args
from urllib.parse import unquote

import polars as pl

from mcta_tasks.logs import exports
from mcta_tasks.logs.columns import all_names, as_text, find_roles, names_tracks, require, spellings
from mcta_tasks.logs.duplicates import TO_THE_MINUTE
from mcta_tasks.logs.formats import ROW, Cells, Wanted, fold
from mcta_tasks.logs.ids import ids_from_names, read_ids, read_names
from mcta_tasks.logs.kinds import has_event_words, mark_skips, read_kinds
from mcta_tasks.logs.reasons import Reason
from mcta_tasks.logs.sources import read_sources
from mcta_tasks.logs.times import START_OF_1971, read_times
from mcta_tasks.settings.logs import LogColumn, Logs
from mcta_tasks.tables import EVENT

REASON = pl.Enum([reason.value for reason in Reason])
MOST_SHOWN = 30
MAYBE_EVENT = frozenset({"type", "kind", "activity", "interaction", "behavior", "behaviour", "feedback"})
"""Columns that are the event only if they hold its words."""


@dataclass(frozen=True)
class Rows:
    frame: pl.DataFrame
    """`ROW` and the four columns of an event; `reason`, names and recording ids only if there are any."""
    format: str
    columns: dict[str, str]
    """The file's name for each role, and under `dropped` the names that have none."""
    listener: str | None
    """Whose rows they are, if no column says."""


def wanted_in_logs(settings: Logs) -> Wanted:
    names = all_names(spellings(get_args(LogColumn), settings.columns)) | exports.NAMES | MAYBE_EVENT
    return Wanted(names, settings.header, exports.HEADERLESS)


def log_roles(cells: Cells, settings: Logs) -> dict[str, str]:
    roles = find_roles(cells.frame.columns, spellings(get_args(LogColumn), settings.columns))
    for name in cells.frame.columns:
        if "event" not in roles and fold(name) in MAYBE_EVENT and has_event_words(cells.frame[name]):
            roles["event"] = name
    return roles


def with_partitions(cells: Cells, path: str) -> Cells:
    """A folder such as `event=like` holds a column that its files omit. Times there are too coarse."""
    present = {fold(name) for name in cells.header} | set(spellings(["timestamp"], {})["timestamp"])
    pairs = (unquote(folder).partition("=") for folder in path.split("/")[:-1] if "=" in folder)
    added = {name: None if value == "__HIVE_DEFAULT_PARTITION__" else value for name, _, value in pairs}
    columns = [
        pl.lit(value, pl.String).alias(name) for name, value in added.items() if fold(name) not in present
    ]
    return replace(cells, frame=cells.frame.with_columns(columns)) if columns else cells


def read_rows(cells: Cells, settings: Logs, owner: str) -> Rows:
    """`owner` is the listener, should the table be a personal export."""
    if export := exports.recognise(cells.header):
        return _export_rows(cells, export, settings, settings.listener or owner)
    roles = log_roles(cells, settings)
    needed = ["user_id"] * (not settings.listener) + ["track_id"] * (not names_tracks(roles))
    require([*needed, "timestamp", *settings.columns], roles, cells.header, "logs.columns")
    columns = {role: cells.frame[name] for role, name in roles.items()}
    dropped = [name for name in cells.header if name not in roles.values()]
    dates = [name for name in cells.frame.columns if fold(name) == "date"]
    if (
        dates
        and fold(roles["timestamp"]) == "time"
        and as_text(columns["timestamp"]).str.contains(r"^ ?\d\d?:").any()
    ):
        columns["timestamp"] = as_text(cells.frame[dates[0]]) + " " + as_text(columns["timestamp"])
        dropped = [name for name in dropped if name != dates[0]]
        roles["timestamp"] = f"{dates[0]} and {roles['timestamp']}"
    frame = _events(cells.frame[ROW], columns, settings, settings.events, {})
    shown = roles | {"dropped": ", ".join(dropped[:MOST_SHOWN])} if dropped else roles
    return Rows(frame, "table", shown, None if "user_id" in roles else settings.listener)


def _export_rows(cells: Cells, export: exports.Export, settings: Logs, listener: str) -> Rows:
    """An export is read as its service writes it, whatever the settings say about other logs."""
    present = {fold(name): name for name in cells.frame.columns}
    found = {role: [present[n] for n in names if n in present] for role, names in export.spellings.items()}
    nothing = _same(None, cells.frame[ROW])
    columns = {"artist": nothing, "title": nothing} | {
        role: pl.select(pl.coalesce(cells.frame[name] for name in names)).to_series()
        for role, names in found.items()
        if names
    }
    unknown = (as_text(columns["artist"]) == "Unknown Artist") & (
        as_text(columns["title"]) == "Unknown Track"
    )
    marks = {
        Reason.not_music: read_names(columns.get("not_music", nothing)).is_not_null(),
        Reason.private: read_names(columns.get("private", nothing)).str.contains("(?i)^(true|1|yes)$"),
        Reason.unnamed: unknown,
    }
    own = Logs(full_share=settings.full_share, full_seconds=settings.full_seconds, listener=listener)
    frame = _events(cells.frame[ROW], columns, own, export.events, marks)
    keys = {key: read_names(columns.get(key, nothing)) for key in ("msid", "mbid") if key in found}
    roles = {role: " or ".join(names) for role, names in found.items() if names}
    frame = frame.with_columns(repeat=pl.lit(TO_THE_MINUTE, pl.UInt16)) if export.to_the_minute else frame
    return Rows(frame.with_columns(**keys), export.name, roles, None if "user_id" in roles else listener)


def _events(
    row: pl.Series,
    columns: Mapping[str, pl.Series],
    settings: Logs,
    words: Mapping[str, str],
    marks: Mapping[Reason, pl.Series],
) -> pl.DataFrame:
    """Only an export has `marks`. Its rows without a track are judged later, once feedback has names."""
    names = {role: read_names(columns[role]) for role in ("artist", "title") if role in columns}
    users, user_addresses = read_ids(
        columns["user_id"] if "user_id" in columns else _same(settings.listener, row)
    )
    if "track_id" in columns:
        tracks, track_addresses = read_ids(columns["track_id"])
    else:
        tracks, track_addresses = ids_from_names(names["artist"], names["title"]), None
    times = read_times(columns["timestamp"], settings)
    if "event" in columns:
        kinds, ignored = read_kinds(columns["event"], words)
    else:
        kinds, ignored = pl.Series(["play"], dtype=EVENT).new_from_index(0, len(row)), None
    kinds, bad_numbers = mark_skips(kinds, columns, settings)
    checks = [
        (Reason.identifying_id, user_addresses),
        (Reason.identifying_id, track_addresses),
        *marks.items(),
        (Reason.ignored_event, ignored),
        (Reason.no_id, _nulls(users)),
        (Reason.no_id, None if marks else _nulls(tracks)),
        (Reason.bad_time, _nulls(times)),
        (Reason.date_1970, times.to_physical() < START_OF_1971),
        (Reason.unknown_event, _nulls(kinds)),
        (Reason.bad_number, bad_numbers),
    ]
    frame = pl.DataFrame(
        {ROW: row, "user_id": users, "track_id": tracks, "timestamp": times, "event": kinds} | names
    )
    if role := next((role for role in ("source", "is_organic") if role in columns), None):
        frame = frame.with_columns(source=read_sources(columns[role], role == "is_organic"))
    reasons = [
        pl.when(hit).then(pl.lit(why.value, REASON)) for why, hit in checks if hit is not None and hit.any()
    ]
    return frame.with_columns(reason=pl.coalesce(reasons)) if reasons else frame


def _same(text: str | None, rows: pl.Series) -> pl.Series:
    return pl.repeat(text, len(rows), dtype=pl.String, eager=True)


def _nulls(column: pl.Series) -> pl.Series | None:
    return column.is_null() if column.has_nulls() else None
