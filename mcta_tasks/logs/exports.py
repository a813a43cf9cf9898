"""Services' exports, known by their columns. Their tracks go by artist and title, so that they meet."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from mcta_tasks.logs.duplicates import SCROBBLED, TO_THE_MINUTE
from mcta_tasks.logs.formats import fold


@dataclass(frozen=True)
class Export:
    name: str
    signs: str
    """A file is this export if it has all these columns; `a|b` is either."""
    columns: Mapping[str, str]
    """Its columns by role. `not_music` and `private` mark rows; `msid` and `mbid` tie feedback to listens."""
    events: Mapping[str, str] = field(default_factory=dict)
    form: int = SCROBBLED
    """What it lacks: the time heard, the seconds, or both. One that has the time heard stamps the end."""

    @cached_property
    def spellings(self) -> dict[str, list[str]]:
        columns = {"user_id": "user_id", **self.columns}  # someone may have joined several exports
        return {role: [fold(name) for name in names.split("|")] for role, names in columns.items()}


EXPORTS = (
    Export(
        "Spotify, extended",
        "ts master_metadata_track_name|spotify_episode_uri|audiobook_uri",
        {
            "timestamp": "ts",
            "artist": "master_metadata_album_artist_name",
            "title": "master_metadata_track_name",
            "ms_played": "ms_played",
            "not_music": "spotify_episode_uri|episode_name|audiobook_uri|audiobook_title",
            "private": "incognito_mode",
            **{role: role for role in ("skipped", "offline", "offline_timestamp")},
        },
        form=0,
    ),
    Export(
        "Spotify, short",
        "endTime msPlayed trackName|podcastName|audiobookName",
        {
            "timestamp": "endTime",
            "artist": "artistName",
            "title": "trackName",
            "ms_played": "msPlayed",
            "not_music": "podcastName|audiobookName",
        },
        form=TO_THE_MINUTE,
    ),
    Export(
        "Last.fm", "uts utc_time artist track", {"timestamp": "uts", "artist": "artist", "title": "track"}
    ),
    Export(
        "Last.fm, no header",
        "scrobbled",
        {"timestamp": "scrobbled", "artist": "artist", "title": "title"},
        form=SCROBBLED | TO_THE_MINUTE,
    ),
    Export(
        "Last.fm 1K", "artid traname", {"timestamp": "timestamp", "artist": "artname", "title": "traname"}
    ),
    Export(
        "ListenBrainz listens",
        "listened_at track_metadata.track_name",
        {
            "timestamp": "listened_at",
            "artist": "track_metadata.artist_name",
            "title": "track_metadata.track_name",
            "msid": "track_metadata.recording_msid|recording_msid",
            "mbid": "track_metadata.mbid_mapping.recording_mbid"
            "|track_metadata.additional_info.recording_mbid",
        },
    ),
    Export(
        "ListenBrainz feedback",
        "score created recording_msid|recording_mbid",
        {"timestamp": "created", "event": "score", "msid": "recording_msid", "mbid": "recording_mbid"},
        events={"1": "like", "-1": "dislike", "0": "ignore"},
    ),
)

_SIGNS = [[{fold(name) for name in sign.split("|")} for sign in export.signs.split()] for export in EXPORTS]
NAMES = frozenset(
    [name for signs in _SIGNS for sign in signs for name in sign]
    + [name for export in EXPORTS for names in export.spellings.values() for name in names]
)


def recognise(header: Iterable[str]) -> Export | None:
    """A table with track ids of its own is a service's log, whatever else it has."""
    present = {fold(name) for name in header}
    matches = (e for e, signs in zip(EXPORTS, _SIGNS, strict=True) if all(sign & present for sign in signs))
    return None if {"userid", "trackid"} <= present else next(matches, None)
