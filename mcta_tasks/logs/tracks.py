"""The tracks file."""

from collections.abc import Callable

import polars as pl

from mcta_tasks.logs.columns import all_names, as_text, find_roles, names_tracks, require, spellings
from mcta_tasks.logs.formats import ROW, Cells, Unreadable, Wanted, fold
from mcta_tasks.logs.ids import ids_from_names, read_names
from mcta_tasks.logs.kinds import read_flags
from mcta_tasks.logs.side_tables import opaque_ids, optional_text, read_tables
from mcta_tasks.logs.times import read_times
from mcta_tasks.settings.logs import Logs
from mcta_tasks.tables import TRACKS

UNKNOWN = ["n/a", "#n/a", "null", "none", "nan", "unknown", "-", "0000", "0000-00-00"]
EVERYWHERE = r"^(WW|WORLD(WIDE)?|GLOBAL|ALL|\*)$"
NOWHERE = "-"
EXPLICIT = {
    word: word[0] == "e" for word in ("explicit", "e", "clean", "cleaned", "notexplicit", "not explicit")
}


def read_tracks(
    url: str, settings: Logs, seen: Callable[[Cells, dict[str, str]], object] | None = None
) -> pl.DataFrame:
    """`seen` is told each table's columns, and the role of those that have one."""
    known = spellings(TRACKS.schema, settings.track_columns)
    at = known["track_id"].index("isrc") if "isrc" in known["track_id"] else len(known["track_id"])
    known["track_id"][at:at] = [fold(settings.columns.get("track_id", "id")), "id"]
    known["title"].append("name")

    def read(cells: Cells) -> pl.DataFrame:
        roles = find_roles(cells.frame.columns, known)
        needed = ["track_id"] * (not names_tracks(roles))
        require([*needed, *settings.track_columns], roles, cells, "logs.track_columns")
        if seen:
            seen(cells, roles)
        columns = {role: optional_text(cells, roles, role) for role in ("title", "artist", "album", "labels")}
        ids = {
            role: opaque_ids(cells.frame[roles[role]]) for role in ("track_id", "artist_id") if role in roles
        }
        if "track_id" not in ids:
            ids["track_id"] = ids_from_names(columns["artist"], columns["title"])
        checked = {role: _checked(cells, roles[role], role, settings) for role in CHECKED if role in roles}
        frame = pl.DataFrame(columns | ids | checked)
        return pl.concat([TRACKS.empty().cast({"labels": pl.String}), frame], how="diagonal")

    tracks = _each_once(read_tables(url, settings, Wanted(all_names(known)), read).drop_nulls("track_id"))
    labels, label = tracks.select("labels").unique(), pl.element().str.strip_chars()
    split = (
        pl.col("labels")
        .fill_null("")
        .str.split("|")
        .list.eval(label.filter(label != "").unique(maintain_order=True))
    )
    tracks = tracks.join(
        labels.with_columns(split=split), on="labels", nulls_equal=True, maintain_order="left"
    )
    return tracks.with_columns(labels="split").select(*TRACKS.schema)


def _each_once(tracks: pl.DataFrame) -> pl.DataFrame:
    """A track listed twice keeps its first names and all its labels, and is allowed only where both agree."""
    twice = tracks["track_id"].hash().is_duplicated()
    if not twice.any():
        return tracks
    limited = pl.col("territories").filter(pl.col("territories") != "")
    merged = (
        tracks.filter(twice)
        .group_by("track_id", maintain_order=True)
        .agg(
            pl.col("title", "artist", "artist_id", "album", "isrc").first(ignore_nulls=True),
            pl.col("labels").str.join("|"),
            pl.col("available").min(),
            pl.col("explicit", "release_date").max(),
            territories=limited.str.split("|"),
        )
    )
    common = [
        "|".join(sorted(set.intersection(*map(set, lists)))) or NOWHERE if lists else None
        for lists in merged["territories"].to_list()
    ]
    return pl.concat(
        [merged.with_columns(territories=pl.Series(common, dtype=pl.String)), tracks.filter(~twice)],
        how="diagonal",
    )


def _checked(cells: Cells, name: str, role: str, settings: Logs) -> pl.Series:
    """Each distinct value is read once. Rights are never guessed."""
    column = cells.frame[name]
    column = as_text(column.dt.date() if isinstance(column.dtype, pl.Datetime) else column).fill_null("")
    values = column.unique(maintain_order=True)
    text = read_names(values).str.normalize("NFKC")
    text = text.set(text.str.to_lowercase().is_in(UNKNOWN).fill_null(False), None)  # type: ignore[arg-type]
    reader, complaint = CHECKED[role]
    found = reader(text, settings)
    if len(bad := values.filter(text.is_not_null() & found.is_null())) and complaint:
        raise Unreadable(f"row {cells.frame[ROW].filter(column == bad[0])[0]:,}: {name} {complaint}")
    return column.replace_strict(values, found).cast(found.dtype)


def _isrc(text: pl.Series, settings: Logs) -> pl.Series:
    code = text.str.to_uppercase().str.replace_all(r"[\s-]", "")
    return pl.select(pl.when(code.str.contains("[1-9]")).then(code)).to_series()


def _date(text: pl.Series, settings: Logs) -> pl.Series:
    """A year or a month alone stands for its first day. Music is older than 1970, which no log is."""
    whole = text.str.replace(r"^(\d{4})(\.0)?$", "$1-01").str.replace(r"^(\d{4}-\d\d)$", "$1-01")
    days = whole.str.extract(r"^(\d{4}-\d\d-\d\d)").str.to_date("%F", strict=False)
    own = Logs(time_format=settings.time_format and settings.time_format.split()[0])
    rest = pl.select(pl.when(days.is_null()).then(text)).to_series().alias(text.name)
    return days.fill_null(read_times(rest, own, earliest=None).dt.date())


def _territories(text: pl.Series, settings: Logs) -> pl.Series:
    codes = (
        text.str.to_uppercase()
        .fill_null("")
        .str.replace(EVERYWHERE, "")
        .str.extract_all(r"[^|,;/\s\[\]'\x22]+")
    )
    codes = codes.list.eval(pl.element().replace("UK", "GB")).list.unique().list.sort().list.join("|")
    return pl.select(pl.when(codes.str.contains(r"^([A-Z]{2}(\||$))*$")).then(codes)).to_series()


NEITHER = "is neither true nor false. Write one, or leave it empty."
CHECKED: dict[str, tuple[Callable[[pl.Series, Logs], pl.Series], str]] = {
    "isrc": (_isrc, ""),
    "release_date": (_date, "is not a date. Write it as 2025-03-01, or leave it empty."),
    "available": (lambda text, _: read_flags(text, True, {"available": True, "unavailable": False}), NEITHER),
    "explicit": (lambda text, _: read_flags(text, False, EXPLICIT), NEITHER),
    "territories": (_territories, "must hold countries' codes of two letters, as in DE|AT, or be empty."),
}
