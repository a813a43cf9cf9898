"""One table's cells as rows that are events, or that say why they are not."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

import polars as pl

from mcta_tasks.logs import exports
from mcta_tasks.logs.columns import all_names, as_text, find_roles, names_tracks, require, spellings
from mcta_tasks.logs.duplicates import EXPORTED
from mcta_tasks.logs.formats import ROW, Cells, Wanted, fold
from mcta_tasks.logs.ids import ids_from_names, read_ids, read_names
from mcta_tasks.logs.kinds import mark_skips, read_flags, read_kinds, read_numbers
from mcta_tasks.logs.meanings import FLAGGED, TELLING, event_of_file, is_event_column, refuse_if_telling
from mcta_tasks.logs.reasons import Reason
from mcta_tasks.logs.sources import read_sources
from mcta_tasks.logs.times import START_OF_1971, read_times
from mcta_tasks.settings.logs import LogColumn, Logs
from mcta_tasks.tables import EVENT

REASON = pl.Enum([reason.value for reason in Reason])
MOST_SHOWN = 30


@dataclass(frozen=True)
class Rows:
    frame: pl.DataFrame
    """`ROW` and the four columns of an event; `reason`, names, flags and the like only if there are any."""
    format: str
    columns: dict[str, str]
    """The file's name for each role, and under `dropped` the names that have none."""
    listener: str | None
    """Whose rows they are, if no column says."""


def wanted_in_logs(settings: Logs) -> Wanted:
    names = all_names(spellings(get_args(LogColumn), settings.columns)) | exports.NAMES
    return Wanted(names, settings.header, settings.records, TELLING, settings.encoding)


def log_roles(cells: Cells, settings: Logs) -> dict[str, str]:
    roles = find_roles(names := _undropped(cells, settings), spellings(get_args(LogColumn), settings.columns))
    if "event" not in roles and (events := [name for name in names if is_event_column(cells.frame[name])]):
        roles["event"] = events[0]
    return roles


def _undropped(cells: Cells, settings: Logs) -> list[str]:
    return [name for name in cells.frame.columns[1:] if fold(name) not in map(fold, settings.drop)]


def read_rows(cells: Cells, settings: Logs, file_name: str, owner: str) -> Rows:
    """`owner` is the listener, should the table be one person's."""
    listener = owner if settings.listener in (None, "*") else str(settings.listener)
    if export := exports.recognise(cells.header):
        return _export_rows(cells, export, settings, listener)
    roles = log_roles(cells, settings)
    needed = ["user_id"] * (not settings.listener) + ["track_id"] * (not names_tracks(roles))
    advice = "logs.columns" + " or, for one person's file, logs.listener" * ("user_id" not in roles)
    require([*needed, "timestamp", *settings.columns], roles, cells, advice)
    for name in _undropped(cells, settings):
        if name not in roles.values():
            refuse_if_telling(cells.frame[name], roles)
    columns = {role: cells.frame[name] for role, name in roles.items()}
    if "event" not in roles and (event := event_of_file(file_name, roles, settings)) != "play":
        columns["event"] = _same(event, cells.frame[ROW])
    date = next((name for name in cells.frame.columns if fold(name) == "date"), None)
    is_clock = date and fold(roles["timestamp"]) == "time"
    if date and is_clock and (clock := as_text(columns["timestamp"])).str.contains(r"^ ?\d\d?:").any():
        columns["timestamp"], roles["date"] = as_text(cells.frame[date]) + " " + clock, date
    frame = _events(cells.frame[ROW], columns, settings, listener, {})
    dropped = [name for name in cells.header if name not in roles.values()]
    shown = roles | {"dropped": ", ".join(dropped[:MOST_SHOWN])} if dropped else roles
    return Rows(frame, "table", shown, None if "user_id" in roles else listener)


def _export_rows(cells: Cells, export: exports.Export, settings: Logs, listener: str) -> Rows:
    """An export is read as its service writes it, whatever the settings say about other logs."""
    present = {fold(name): name for name in _undropped(cells, settings)}
    found = {role: [present[n] for n in names if n in present] for role, names in export.spellings.items()}
    nothing = _same(None, cells.frame[ROW])
    columns = dict.fromkeys(("artist", "title", "timestamp"), nothing) | {
        role: cells.frame[names].select(pl.coalesce(pl.all())).to_series()
        for role, names in found.items()
        if names
    }
    own = Logs(full_share=settings.full_share, full_seconds=settings.full_seconds, events=export.events)
    if "ms_played" in columns:
        heard = read_numbers(columns["ms_played"], "ms_played").clip(0, 1e9).fill_null(0) // 1000 * 1000
        start = read_times(columns["timestamp"], own) - heard.cast(pl.Int64).cast(pl.Duration("ms"))
        # What was played offline is stamped when it is sent in, which may be days later.
        offline = read_times(columns.get("offline_timestamp", nothing), own)
        was_offline = read_flags(columns.get("offline", nothing), False) & (offline.dt.year() > 2000)
        columns["timestamp"] = offline.zip_with(was_offline.fill_null(False), start)
    marks = {
        Reason.not_music: read_names(columns.get("not_music", nothing)).is_not_null(),
        Reason.private: read_flags(columns.get("private", nothing), False),
        Reason.unnamed: as_text(columns["artist"]) + as_text(columns["title"])
        == "Unknown ArtistUnknown Track",
    }
    frame = _events(cells.frame[ROW], columns, own, listener, marks).with_columns(
        form=pl.lit(EXPORTED | export.form, pl.UInt16),
        **{key: read_names(columns.get(key, nothing)) for key in ("msid", "mbid") if key in found},
    )
    roles = {role: " or ".join(names) for role, names in found.items() if names}
    return Rows(frame, export.name, roles, None if "user_id" in roles else listener)


def _events(
    row: pl.Series,
    columns: dict[str, pl.Series],
    settings: Logs,
    listener: str,
    marks: Mapping[Reason, pl.Series],
) -> pl.DataFrame:
    """Only an export has `marks`. Its rows without a track are judged later, once feedback has names."""
    more: dict[str, pl.Series] = {
        role: read_names(columns[role]) for role in ("artist", "title") if role in columns
    }
    flags = {role: read_flags(columns[role], role == "listened") for role in FLAGGED if role in columns}
    if role := next((role for role in ("source", "is_organic") if role in columns), None):
        more["source"] = read_sources(columns[role], role == "is_organic")
    users, user_addresses = read_ids(columns["user_id"] if "user_id" in columns else _same(listener, row))
    if "track_id" in columns:
        tracks, track_addresses = read_ids(columns["track_id"])
    else:
        tracks, track_addresses = ids_from_names(more["artist"], more["title"]), None
    times = read_times(columns["timestamp"], settings)
    if "event" in columns:
        kinds, ignored = read_kinds(columns["event"], settings.events)
    else:
        kinds, ignored = pl.Series(["play"], dtype=EVENT).new_from_index(0, len(row)), None
    kinds, bad_numbers = mark_skips(kinds, columns | flags, settings)
    checks = [
        (Reason.identifying_id, user_addresses),
        (Reason.identifying_id, track_addresses),
        *marks.items(),
        (Reason.ignored_event, ignored),
        (Reason.ignored_event, kinds.is_null() & tracks.is_null()),  # a page view, say
        (Reason.no_id, users.is_null() if marks else users.is_null() | tracks.is_null()),
        (Reason.bad_time, times.is_null()),
        (Reason.date_1970, times.to_physical() < START_OF_1971),
        *((Reason.unknown_event, column.is_null()) for column in (kinds, *flags.values())),
        (Reason.bad_number, bad_numbers),
    ]
    event = {ROW: row, "user_id": users, "track_id": tracks, "timestamp": times, "event": kinds}
    frame = pl.DataFrame(event | more | flags)
    reasons = [
        pl.when(hit).then(pl.lit(why.value, REASON)) for why, hit in checks if hit is not None and hit.any()
    ]
    return frame.with_columns(reason=pl.coalesce(reasons)) if reasons else frame


def _same(text: str | None, rows: pl.Series) -> pl.Series:
    return pl.repeat(text, len(rows), dtype=pl.String, eager=True)
