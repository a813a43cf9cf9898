from datetime import date
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import ConfigDict, Field, field_validator

from mcta_tasks.settings.section import Section

LogColumn = Literal[
    "user_id",
    "track_id",
    "timestamp",
    "event",
    "artist",
    "title",
    "ms_played",
    "seconds_played",
    "percent_played",
    "share_played",
    "duration_ms",
    "duration_seconds",
    "skipped",
    "listened",
    "liked",
    "disliked",
    "source",
    "is_organic",
]
TrackColumn = Literal[
    "track_id",
    "title",
    "artist",
    "labels",
    "available",
    "isrc",
    "artist_id",
    "album",
    "release_date",
    "explicit",
    "territories",
]
EventName = Literal[
    "play", "skip", "download", "like", "unlike", "dislike", "undislike", "impression", "ignore"
]


class Logs(Section):
    """Where the logs are and how to read them."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    path: str | None = None
    """The logs that the DAG reads: a file, a folder or `s3://bucket/prefix`."""
    tracks: str | None = None
    """The tracks file, with titles, artists, labels, releases and rights."""
    full_share: float = Field(0.9, gt=0, le=1)
    """A play is full from this share of the track; a shorter one is a skip."""
    full_seconds: float = Field(30, ge=0)
    """Where the track's length is unknown, a play is full from this many seconds."""
    columns: dict[LogColumn, str] = {}
    """The logs' own names for columns, as in `{user_id = "customer"}`."""
    track_columns: dict[TrackColumn, str] = {}
    """The tracks file's own names for columns."""
    post_columns: dict[Literal["user_id", "timestamp", "emotion", "text"], str] = {}
    """The posts file's own names for columns."""
    drop: tuple[str, ...] = ()
    """Columns of the logs that are not to be read, however they are named."""
    records: str | None = None
    """Where in each JSON value the logs' records are, as in `recenttracks.track`."""
    header: tuple[str, ...] = ()
    """The names of the columns, in order, for logs that have no header row."""
    events: dict[str, EventName] = {}
    """The logs' own words for events, as in `{1 = "play", share = "ignore"}`."""
    file_events: dict[str, EventName] = {}
    """The event of every row in files that have no column for it, as in `{"hearts*" = "like"}`."""
    time_format: str | None = Field(None, pattern="%|^(s|ms|us|ns)$")
    """How times are written: a pattern such as `%d/%m/%Y %H:%M`, or the unit `s`, `ms`, `us` or `ns`."""
    time_zone: str = "UTC"
    """The zone of times that name none, such as `Europe/Berlin`."""
    time_origin: date = date(1970, 1, 1)
    """The day from which times that are numbers count."""
    listener: str | None = None
    """The listener of personal exports, and of logs that have no column of listeners. `*` goes by folder."""
    encoding: str = "utf-8-sig"
    """The encoding of text files, such as `cp1252` or `utf-16`. The default is UTF-8, BOM or not."""

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        try:
            return ZoneInfo(zone).key
        except LookupError, ValueError, OSError:
            raise ValueError(f"{zone!r} is not a time zone; write one such as Europe/Berlin") from None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except LookupError:
            raise ValueError(f"{encoding!r} is not an encoding; write one such as cp1252") from None
        return encoding
