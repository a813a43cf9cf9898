"""What a run hands to the database."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Contents:
    as_of: date
    run: str
    """The run's key: equal keys mean equal lists, so publishing one again makes no second version."""
    settings: str
    """A key of the settings that shape the lists."""
    report: dict[str, Any]
    """For the Runs page, as JSON. It names no listener."""
    lists: Iterable["pl.DataFrame"]
    """A frame for each chunk: user_id, list, items, and for a mix (else null) its name, and its taste's
    size (tracks), share (of the listener's tracks), age (days) and fade (the exponent's growth in a day)."""
    tracks: "pl.DataFrame"
    """track, track_id, title, artist."""
    phrases: "pl.DataFrame"
    """phrase, text."""
    trending: bytes
    """The items for an unknown listener."""
    similar_tracks: "pl.DataFrame"
    """track, items."""
    similar_artists: "pl.DataFrame"
    """artist, rank, neighbour, cosine."""
    artist_tracks: "pl.DataFrame"
    """artist, rank, track."""
