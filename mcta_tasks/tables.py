"""Each table, declared once: its columns, its grain, and whether it holds listeners' data.

`track` is the rank of a track's id in the run's catalogue, `user` that of a listener's id in its chunk.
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


EVENT = pl.Enum([event.name for event in Event])
TIME = pl.Datetime("ms", "UTC")


@dataclass(frozen=True)
class Table:
    name: str
    grain: str
    schema: dict[str, Any]
    personal: bool = False
    """Erasure deletes these."""

    def empty(self) -> pl.DataFrame:
        return pl.DataFrame(schema=self.schema)


# What the readers return.
LOG = Table(
    "log",
    "an event; `repeat` counts equal rows before it that are true repeats, so equal rows are duplicates",
    {"user_id": pl.String, "track_id": pl.String, "timestamp": TIME, "event": EVENT, "repeat": pl.UInt16},
    personal=True,
)
NAMES = Table(
    "names",
    "a way that a log names a track, and when it first did",
    {"track_id": pl.String, "artist": pl.String, "title": pl.String, "first": TIME},
)
LEFT_OUT = Table("left_out", "a row of a log that gave no event", {"row": pl.UInt32, "reason": pl.String})
TRACKS = Table(
    "tracks",
    "a track of the tracks file",
    {
        "track_id": pl.String,
        "title": pl.String,
        "artist": pl.String,
        "labels": pl.List(pl.String),
        "available": pl.Boolean,
    },
)
POSTS = Table(
    "posts",
    "a listener's post, with an emotion or a text",
    {"user_id": pl.String, "timestamp": TIME, "emotion": pl.String, "text": pl.String},
    personal=True,
)
