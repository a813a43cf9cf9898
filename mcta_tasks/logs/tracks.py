"""The tracks file."""

import polars as pl

from mcta_tasks.logs.columns import all_names, find_roles, names_tracks, require, spellings
from mcta_tasks.logs.formats import ROW, Cells, Unreadable, Wanted, fold
from mcta_tasks.logs.ids import ids_from_names
from mcta_tasks.logs.side_tables import opaque_ids, optional_text, read_tables
from mcta_tasks.settings.logs import Logs
from mcta_tasks.tables import TRACKS

YES = ["true", "t", "yes", "y", "1", "1.0", "on", "available"]
NO = ["false", "f", "no", "n", "0", "0.0", "off", "unavailable"]


def read_tracks(url: str, settings: Logs) -> pl.DataFrame:
    """A track listed twice keeps its first names and all its labels, and is available only if both agree."""
    known = spellings(TRACKS.schema, settings.track_columns)
    known["track_id"] += [fold(settings.columns.get("track_id", "id")), "id"]
    known["title"].append("name")

    def read(cells: Cells) -> pl.DataFrame:
        roles = find_roles(cells.frame.columns, known)
        needed = ["track_id"] * (not names_tracks(roles))
        require([*needed, *settings.track_columns], roles, cells.header, "logs.track_columns")
        title, artist, labels, available = (optional_text(cells, roles, role) for role in list(known)[1:])
        ids = (
            opaque_ids(cells.frame[roles["track_id"]])
            if "track_id" in roles
            else ids_from_names(artist, title)
        )
        stated = _availability(available, cells.frame[ROW]) if "available" in roles else available.cast(bool)
        columns = [ids, title, artist, labels, stated]
        return pl.DataFrame(dict(zip(TRACKS.schema, columns, strict=True)))

    label = pl.element().str.strip_chars()
    return (
        read_tables(url, settings, Wanted(all_names(known)), read)
        .drop_nulls("track_id")
        .group_by("track_id", maintain_order=True)
        .agg(
            pl.col("title", "artist").first(ignore_nulls=True),
            pl.col("labels").str.join("|"),
            pl.col("available").min(),
        )
        .with_columns(
            pl.col("labels").str.split("|").list.eval(label.filter(label != "").unique(maintain_order=True))
        )
    )


def _availability(text: pl.Series, rows: pl.Series) -> pl.Series:
    words = text.str.normalize("NFKC").str.to_lowercase()
    if len(unknown := rows.filter(~words.is_in(YES + NO).fill_null(True))):
        raise Unreadable(
            f"row {unknown[0]:,}: {text.name} is neither true nor false. Write one, or leave it empty."
        )
    return words.is_in(YES).fill_null(True)
