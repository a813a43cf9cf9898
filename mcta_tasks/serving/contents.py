"""What a run hands to the database.

A `recording` is a row of `recordings`, and a `track` one of the run's songs.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl

from mcta_tasks.model.together import Neighbours


@dataclass(frozen=True)
class Contents:
    as_of: date
    run: str
    """The run's key: equal keys mean equal lists, so publishing one again makes no second version."""
    settings: str
    """A key of the settings that shape the lists."""
    report: dict[str, Any]
    """For the Runs page, as JSON. It names no listener.

    Under `rules` is what the API needs of the settings.
    """
    chunks: Iterable[tuple[pl.DataFrame, pl.DataFrame]]
    """The tables `lists` and `profiles`, for each chunk of listeners."""
    recordings: pl.DataFrame
    """track_id, title, artist, artist_id, album, isrc, track, performer, work, and the rights."""
    phrases: pl.DataFrame
    """phrase, text, names (a track), otherwise."""
    trending: bytes
    """The items for an unknown listener."""
    similar_tracks: Neighbours
    """For each track, recordings and their scores."""
    next_tracks: Neighbours
    """The same, of what is played next."""
    similar_artists: pl.DataFrame
    """artist, rank, neighbour, cosine."""
    artist_tracks: pl.DataFrame
    """artist, rank, recording."""
