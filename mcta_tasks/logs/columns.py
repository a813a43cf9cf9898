"""Which of a file's columns plays which role."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from mcta_tasks.logs.formats import Cells, Unreadable, fold, is_a_name

# The usual names for each role after its own, best first.
SYNONYMS = {
    "user_id": "uid user listener_id listener user_name customer_id member_id account_id profile_id",
    "track_id": "song_id item_id track_uri recording_id music_id media_id content_id tid isrc item",
    "timestamp": "ts played_at listened_at event_time event_timestamp event_ts datetime timestamp_utc "
    "timestamp_ms time_utc utc_time unix_time uts play_time start_time time created_at posted_at date",
    "event": "event_type action action_type event_name interaction_type feedback_type activity_type",
    "artist": "artist_name artists",
    "title": "track_name track_title song_name song_title",
    "ms_played": "played_ms play_ms milliseconds_played play_duration_ms listened_ms ms_listened",
    "seconds_played": "played_seconds play_seconds sec_played listened_seconds seconds_listened",
    "percent_played": "played_ratio_pct played_percent played_pct",
    "share_played": "played_ratio play_ratio completion_rate",
    "duration_ms": "track_duration_ms track_length_ms length_ms",
    "duration_seconds": "track_length_seconds track_duration_seconds duration_sec duration_s",
    "skipped": "is_skipped was_skipped is_skip skip",
    "listened": "is_listened completed is_completed",
    "liked": "is_liked like loved is_loved is_favorite",
    "disliked": "is_disliked dislike",
    "source": "play_source",
    "is_organic": "organic",
    "labels": "label tags genres genre tag",
    "available": "is_available availability playable is_playable",
    "isrc": "isrc_code track_isrc",
    "artist_id": "artist_uri artist_mbid primary_artist_id main_artist_id artist_ids",
    "album": "album_name album_title release_title release_name release",
    "release_date": "released released_at album_release_date date_released street_date",
    "explicit": "is_explicit explicit_lyrics explicit_content parental_advisory parental_warning",
    "territories": "territory available_markets markets countries available_countries regions",
    "emotion": "mood feeling sentiment",
    "text": "post content message body",
}
ID_OR_TITLE = ("track", "song")

Spellings = Mapping[str, Sequence[str]]


class MissingColumn(Unreadable):
    """The table may be something other than what was expected."""


def spellings(roles: Iterable[str], mapped: Mapping[Any, str]) -> dict[str, list[str]]:
    """The folded names to look for, by role. A column that is mapped to one role plays no other."""
    taken = {fold(name) for name in mapped.values()}
    return {
        role: ([fold(mapped[role])] if role in mapped else [])
        + [name for name in map(fold, [role, *SYNONYMS[role].split()]) if name not in taken]
        for role in roles
    }


def all_names(known: Spellings) -> frozenset[str]:
    return frozenset(name for names in known.values() for name in names) | frozenset(ID_OR_TITLE)


def find_roles(columns: Iterable[str], known: Spellings) -> dict[str, str]:
    """The file's name for each role that it fills."""
    present = {fold(name): name for name in columns}
    roles = {}
    for role, names in known.items():
        if found := [present[name] for name in names if name in present]:
            roles[role] = found[0]
    for name in (present[name] for name in ID_OR_TITLE if name in present and "title" in known):
        if name not in roles.values():
            is_title = "title" not in roles and ("artist" in roles or "track_id" in roles)
            roles.setdefault("title" if is_title else "track_id", name)
    return roles


def names_tracks(roles: Iterable[str]) -> bool:
    return "track_id" in roles or {"artist", "title"} <= set(roles)


def require(needed: Iterable[str], roles: Mapping[str, str], cells: Cells, setting: str) -> None:
    if missing := [role for role in dict.fromkeys(needed) if role not in roles]:
        found = (
            f"Its columns are: {', '.join(filter(is_a_name, cells.header[:30])) or 'none'}. Use {setting}."
        )
        if cells.header_is_data:
            found = "Its first row does not look like a header: add one, or for logs set logs.header."
        raise MissingColumn(f"no column was found for {', '.join(missing)}. {found}")


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column
    try:
        if isinstance(column.dtype, pl.List):
            return column.cast(pl.List(pl.String)).list.join("|")
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise Unreadable(
            f"{column.name} holds {column.dtype.base_type()} values. Write it as text."
        ) from None
