"""The lines of `mcta.toml` that would most likely read a refused file. They are tried first."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from mcta_tasks.logs.columns import MissingColumn, names_tracks
from mcta_tasks.logs.formats import ROW, Cells, ReadCells, Unreadable, is_a_name
from mcta_tasks.logs.meanings import likely_events, words_in
from mcta_tasks.logs.rows import Rows, log_roles, wanted_in_logs
from mcta_tasks.logs.times import read_times
from mcta_tasks.settings.logs import Logs

TRIES = 6
HINTS = {
    "user_id": "user|listener|customer|member|account|subscriber|person|visitor",
    "artist": "(artist|band|performer)(?!.*(id|url)$)",
    "track_id": "(track|song|item|content|media|product).* (id|uri|key|code)$",
    "title": "^(?!album).*(title|song|track|name)$",
}


def offer(
    read: ReadCells, rows_of: Callable[[Cells, Logs], Rows], settings: Logs, cure: dict[str, Any]
) -> str:
    """`cure` is what the refusal itself proposed. Each try may meet the next refusal."""
    tried = settings
    for _ in range(TRIES):
        merged = {key: getattr(tried, key) | new for key, new in cure.items() if isinstance(new, dict)}
        tried = tried.model_copy(update=cure | merged)
        try:
            cells = read(replace(wanted_in_logs(tried), also="", first_rows=True))
            event = rows_of(cells, tried).columns.get("event")
        except Unreadable as error:
            if not (cure := _guess(cells, tried) if isinstance(error, MissingColumn) else error.cure):
                break
        else:
            words = likely_events(cells.frame[event], unknown_only=True) if event else {}
            tried = tried.model_copy(update={"events": words | tried.events})
            lines = [f"{key} = {_toml(value)}" for key, value in tried if value != getattr(settings, key)]
            return "\n".join(["\nThese lines in mcta.toml would most likely read it:\n\n[logs]", *lines])
    return ""


def _guess(cells: Cells, settings: Logs) -> dict[str, Any]:
    """The time goes by values, the others by their names, and failing that by their order."""
    known = log_roles(cells, settings)
    roles, free = dict(known), [c for c in cells.frame.drop(ROW, *known.values()) if c.count()]
    if times := sorted(filter(_holds_times, free), key=lambda column: "start" not in column.name.lower()):
        roles.setdefault("timestamp", times[0].name)
    if "[]" in roles.get("timestamp", "[]"):  # the records lie deeper, if there are any
        lists = [name.partition("[]")[0] for name in cells.header if "[]" in name]
        return {"records": max(lists, key=lists.count)} if lists else {}
    names = [column.name for column in free if not _holds_times(column)]
    for role, hint in HINTS.items():
        fitting = [n for n in names if re.search(hint, words_in(n)) and n not in roles.values()]
        if fitting and not cells.header_is_data and (role == "user_id" or not names_tracks(roles)):
            roles.setdefault(role, min(fitting, key=len))
    if "track_id" in roles or not names_tracks(roles):
        names = [name for name in names if name not in roles.values()]
        needed = [role for role in ("user_id", "track_id") if role not in roles]
        roles |= dict(zip(needed[-len(names) :], names, strict=False))
    cure: dict[str, Any] = {} if "user_id" in roles else {"listener": settings.listener or "*"}
    if cells.header_is_data:
        role_of = {name: role for role, name in roles.items()}
        return cure | {"header": [role_of.get(name, f"column {n}") for n, name in enumerate(cells.header, 1)]}
    return cure | {"columns": {r: name for r, name in roles.items() if r not in known and is_a_name(name)}}


def _holds_times(column: pl.Series) -> bool:
    with suppress(Unreadable):
        times = read_times(column.drop_nulls().head(100), Logs())
        return times.dt.year().is_between(2002, 2037).sum() > len(times) / 2
    return column.dtype == pl.String  # the day and month may be swapped


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        keys = (key if re.fullmatch("[a-z_]+", key) else _toml(key) for key in value)
        return "{ " + ", ".join(f"{k} = {_toml(v)}" for k, v in zip(keys, value.values(), strict=True)) + " }"
    return json.dumps(value, ensure_ascii=False)
