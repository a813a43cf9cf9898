"""Who listens to which artist, from a matrix, a table of pairs or any log."""

import polars as pl

from mcta_tasks.errors import MctaError
from mcta_tasks.logs import exports
from mcta_tasks.logs.columns import as_text, names_tracks, require
from mcta_tasks.logs.events import read_log
from mcta_tasks.logs.files import find_logs
from mcta_tasks.logs.formats import ROW, Cells, Unreadable, Wanted
from mcta_tasks.logs.rows import log_roles, wanted_in_logs
from mcta_tasks.logs.side_tables import opaque_ids, optional_text, read_tables
from mcta_tasks.logs.tracks import read_tracks
from mcta_tasks.settings import Settings
from mcta_tasks.settings.logs import Logs
from mcta_tasks.store import File, open_place

LISTENING = ["play", "like", "download"]


class _IsLog(Exception):
    """The table has times and tracks, so its rows must be judged as events."""


def read_artist_listeners(url: str, settings: Logs) -> pl.DataFrame:
    """Distinct pairs of `user_id` and `artist`."""
    settings = settings.model_copy(update={"path": url})
    try:
        if not open_place(url).itself() or url.lower().endswith(".zip"):
            raise _IsLog
        pairs = read_tables(url, settings, wanted_in_logs(settings), lambda cells: _table(cells, settings))
    except _IsLog:
        pairs = pl.concat(_log(file, settings) for file in find_logs(Settings(logs=settings))[0])
    if settings.tracks and "track_id" in pairs:
        listed = read_tracks(settings.tracks, settings).select("track_id", listed="artist")
        pairs = pairs.join(listed, on="track_id", how="left").with_columns(
            artist=pl.coalesce("listed", "artist")
        )
    pairs = pairs.select("user_id", "artist").drop_nulls().unique().sort(pl.all())
    if pairs.is_empty():
        raise MctaError(f"{url} ties no listener to an artist. Give it an artist column, or set logs.tracks.")
    return pairs


def _log(file: File, settings: Logs) -> pl.DataFrame:
    log = read_log(file, settings)
    heard = log.events.filter(pl.col("event").is_in(LISTENING)).select("user_id", "track_id").unique()
    artists = log.names.drop_nulls("artist").sort("first", "artist").unique("track_id", keep="first")
    return heard.join(artists.select("track_id", "artist"), on="track_id", how="left")


def _table(cells: Cells, settings: Logs) -> pl.DataFrame:
    roles = log_roles(cells, settings)
    if exports.recognise(cells.header) or (names_tracks(roles) and "timestamp" in roles):
        raise _IsLog
    if not roles.keys() & {"artist", "track_id"}:
        return read_tables(
            str(settings.path),
            settings,
            Wanted(frozenset(), also=""),
            lambda all: _matrix(all, roles.get("user_id")),
        )
    require(["user_id"], roles, cells, "logs.columns")
    ids = {role: opaque_ids(cells.frame[roles[role]]) for role in ("user_id", "track_id") if role in roles}
    return pl.DataFrame(ids | {"artist": optional_text(cells, roles, "artist")})


def _matrix(cells: Cells, listeners: str | None) -> pl.DataFrame:
    """A row for each listener and a column for each artist. Any number above 0 means that they listen."""
    users = opaque_ids(cells.frame[cells.header[0] if listeners is None else listeners])
    pairs = [pl.DataFrame(schema={"user_id": pl.String, "artist": pl.String})]
    for column in cells.frame.drop(ROW, users.name):
        text = as_text(column.cast(pl.UInt8) if column.dtype == pl.Boolean else column).str.strip_chars()
        counts = text.cast(pl.Float64, strict=False)
        if len(bad := cells.frame[ROW].filter(counts.is_null() & (text != ""))):
            raise Unreadable(
                f"it has no artist column, and is no matrix of listeners and artists, as row {bad[0]:,} "
                'holds more than numbers. Name the column, as in logs.columns = {artist = "its name"}.'
            )
        pairs.append(users.filter(counts > 0).to_frame("user_id").with_columns(artist=pl.lit(column.name)))
    return pl.concat(pairs)
