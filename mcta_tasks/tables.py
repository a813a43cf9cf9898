"""Each table, declared once: its columns and its grain.

`track` numbers a run's songs, `recording` their ids, and `user` is a listener's row in their chunk.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import polars as pl


class Event(IntEnum):
    """In the order in which they apply at equal times, so that rejection wins."""

    play = 0
    skip = 1
    download = 2
    undislike = 3
    like = 4
    unlike = 5
    dislike = 6
    impression = 7


EVENT = pl.Enum([event.name for event in Event])
TIME = pl.Datetime("ms", "UTC")
FLOATS = pl.List(pl.Float32)
HASHES = 2**32
"""A listener's `hash` is below this."""


@dataclass(frozen=True)
class Table:
    name: str
    grain: str
    schema: dict[str, Any]

    def empty(self) -> pl.DataFrame:
        return pl.DataFrame(schema=self.schema)


# What the readers return.
LOG = Table(
    "log",
    "an event; `repeat` counts equal rows before it that are true repeats, so equal rows are duplicates",
    {"user_id": pl.String, "track_id": pl.String, "timestamp": TIME, "event": EVENT, "repeat": pl.UInt16},
)
NAMES = Table(
    "names",
    "a way that a log names a track, and when it first did",
    {"track_id": pl.String, "artist": pl.String, "title": pl.String, "first": TIME},
)
LEFT_OUT = Table("left_out", "a row of a log that gave no event", {"row": pl.UInt32, "reason": pl.String})
NAMED = {
    **dict.fromkeys(("track_id", "title", "artist", "artist_id", "album", "isrc"), pl.String),
    "labels": pl.List(pl.String),
}
RIGHTS = {"available": pl.Boolean, "explicit": pl.Boolean, "territories": pl.String, "release_date": pl.Date}
TRACKS = Table(
    "tracks",
    "a recording in the tracks file; a column that it lacks is null, and no territories means all",
    NAMED | RIGHTS,
)
POSTS = Table(
    "posts",
    "a listener's post, with an emotion or a text",
    {"user_id": pl.String, "timestamp": TIME, "emotion": pl.String, "text": pl.String},
)

# What the steps store.
TRACK_IDS = Table(
    "track_ids",
    "a recording heard before the as-of date, by id; `key` is a hash of that, by which other days know it",
    {"track_id": pl.String, "key": pl.UInt64, "track": pl.Int32},
)
SONGS = Table(
    "songs",
    "a track, with its plainest recording's id and names; versions of one title share a `work`",
    {
        **dict.fromkeys(("track_id", "title", "artist", "lead", "performer"), pl.String),
        "labels": pl.List(pl.String),
        "work": pl.Int32,
        "key": pl.UInt64,
    },
)
LISTENERS = Table(
    "listeners",
    "a listener, by hash and id: their rows in `events` and `scores`, and their days that count for a say",
    {"user_id": pl.String, "hash": pl.UInt32, "events": pl.Int32, "pairs": pl.Int32, "active_days": pl.Int32},
)
EVENTS = Table(
    "events",
    "an event in the window, by listener and time; `pair` counts the listener's rows of `scores`",
    {"pair": pl.Int32, "age": pl.Int32, "event": pl.UInt8, "say": pl.Int8},
)
SCORES = Table(
    "scores",
    "a listener and a track that they ever touched, by listener, with their own version of it",
    {"track": pl.Int32, "score": pl.Float32, "idle": pl.Float32, "marks": pl.UInt8, "recording": pl.Int32},
)
DAYS = Table(
    "days",
    "a day of the window in a chunk, with its events in each hour",
    {"day": pl.Date, "listeners": pl.Int64, "hours": pl.Array(pl.Int64, 24)},
)
TALLIED = ("listeners", "plays", "repeaters", "newcomers", "arrivals", "trend", "surge", "age", "latest")
TALLIES = Table(
    "tallies",
    "a track, among a chunk's listeners of one standing",
    dict.fromkeys(("standing", "track", *TALLIED), pl.Int64),
)
CHART = Table(
    "chart",
    "a track, with its names and tallies; `arrivals` is a share of all listeners",
    {**SONGS.schema, **dict.fromkeys(TALLIED, pl.Float32)},
)
RECORDINGS = Table(
    "recordings",
    "a row of `track_ids`, then a new release or another version of a song; `open` if it may be served today",
    {**TRACKS.schema, "key": pl.UInt64, "track": pl.Int32, "open": pl.Boolean},
)
CATALOGUE = Table(
    "catalogue",
    "a row of `chart`, then a release that nobody has played; `recording` is null if none may be served",
    {**CHART.schema, "recording": pl.Int32, "release_age": pl.Int32},
)
VECTORS = Table("vectors", "a track with a vector", {"key": pl.UInt64, "vector": FLOATS})
TRACK_FACTORS = Table("track_factors", "a track with factors", {"key": pl.UInt64, "factors": FLOATS})
ARTIST_FACTORS = Table("artist_factors", "an artist with factors", {"artist": pl.String, "factors": FLOATS})
NEIGHBOURS = Table(
    "neighbours",
    "a track, and by falling weight the rows of those played close to it",
    {"key": pl.UInt64, "neighbours": pl.List(pl.Int32), "weights": FLOATS},
)
FOLLOWERS = Table(
    "followers",
    "a track, and by falling weight those played next",
    {"neighbours": pl.List(pl.Int32), "weights": FLOATS},
)
SIMILAR_ARTISTS = Table(
    "similar_artists",
    "an artist and one of its nearest",
    {"artist": pl.String, "rank": pl.Int32, "neighbour": pl.String, "cosine": pl.Float64},
)
LINKS = Table(
    "links",
    "a track, with all that the weekly models say of it; `similar` are those near enough to share a point",
    {
        **dict.fromkeys(("vector", "factors", "weights"), FLOATS),
        **dict.fromkeys(("neighbours", "similar"), pl.List(pl.Int32)),
    },
)
ARTISTS = Table(
    "artist_links", "an artist, with the same", {"artist": pl.String, "vector": FLOATS, "factors": FLOATS}
)
TASTES = Table(
    "tastes",
    "a taste, by listener, as `model.tastes.Tastes` has it",
    {
        **dict.fromkeys(("user", "anchor", "size"), pl.Int32),
        **dict.fromkeys(("share", "idle", "weight"), pl.Float32),
        "leading": pl.Int32,
    },
)
TASTE_OF = Table(
    "taste_of", "a row of `scores`, with which of the listener's tastes has it", {"taste": pl.Int8}
)
POINTS = Table(
    "points",
    "one of the cascade's interest points, by listener",
    {
        "user": pl.Int32,
        "size": pl.Int32,
        "share": pl.Float32,
        "idle": pl.Float32,
        "log_score": pl.Float64,
    },
)
MEMBERS = Table("members", "a track of a point, counted as in `events`", {"pair": pl.Int32})
MERGED = Table(
    "merged",
    "a merged point, with its tracks by falling quality",
    {
        "centre": pl.List(pl.Float32),
        "listeners": pl.Int32,
        "tracks": pl.List(pl.Int32),
        "log_quality": pl.List(pl.Float64),
    },
)
SHORTLISTS = Table(
    "shortlists",
    "a track, with the merged points nearest to it",
    {"merged": pl.List(pl.Int32), "cosine": pl.List(pl.Float32)},
)
RANKERS = Table(
    "rankers",
    "a trained ranker, `familiar` or `new`; there is none where a blend takes over",
    {"name": pl.String, "model": pl.String, "trees": pl.String},
)
LISTS = Table(
    "lists",
    "a listener's list, as `Contents.lists` has it; `eligible` counts the tracks that its rules allow",
    {
        "user_id": pl.String,
        "list": pl.String,
        "items": pl.Binary,
        "eligible": pl.Int32,
        "key": pl.UInt32,
        "name": pl.String,
        "size": pl.Int32,
        "share": pl.Float32,
        "age": pl.Float32,
        "fade": pl.Float32,
    },
)
PROFILES = Table(
    "profiles",
    "a listener, with packed tracks: those barred, one by each artist barred, and all in order of last play",
    {"user_id": pl.String, "barred": pl.Binary, "shunned": pl.Binary, "heard": pl.Binary, "arm": pl.String},
)
PHRASES = Table("phrases", "a piece of a reason that a chunk uses", {"phrase": pl.UInt32})
