"""Invented music: genres, artists, and two albums of ten tracks by each."""

from datetime import date
from itertools import product

import numpy as np
import polars as pl

MOODS = ("happy", "calm", "sad")
GENRES = {
    "disco": "happy",
    "ambient": "calm",
    "blues": "sad",
    "indie pop": "happy",
    "jazz": "calm",
    "doom metal": "sad",
    "afrobeat": "happy",
    "folk": "calm",
    "trip hop": "sad",
    "house": "happy",
}
ALBUMS_BY_ARTIST = 2
ALBUM_LENGTH = 10

_STYLES = "acoustic, instrumental, lo-fi, live, vintage, experimental"
_ARTIST_WORDS = (
    "Amber, Tin, Velvet, Marble, Saffron, Hollow, Cobalt, Juniper, Slate, Wicker, Copper, Linen",
    "Herons, Lanterns, Orchard, Ferrymen, Almanac, Weathervanes, Tramline, Cartographers, Otters, Attic",
)
_TITLE_WORDS = (
    "Slow, Golden, Borrowed, Last, Quiet, Electric, Northern, Paper, Broken, Early, Distant, Little, "
    "Silver, Open, Restless, Secret, Pale, Endless, Midnight, Crooked, Warm, Lost, Bright, Second, "
    "Empty, Wild, Winter, Summer, Tender, Faded, Blue, Narrow, Hidden, Salt, Glass",
    "River, Letters, Morning, Station, Garden, Signal, Harbour, Weather, Window, Parade, Engine, Road, "
    "Lights, Tide, Fever, Rooms, Echo, Island, Hours, Sparrow, Mirror, Avenue, Thunder, Waltz, Shadow, "
    "Bridge, Promise, Fields, Radio, Smoke, Compass, Lullaby, Carousel, Rain, Horizon",
)


def invent_tracks(artists_in_genre: int, random: np.random.Generator) -> pl.DataFrame:
    """The rows of a tracks file, in order of genre, artist, album and place on the album."""
    by_artist = ALBUMS_BY_ARTIST * ALBUM_LENGTH
    genres = np.repeat(list(GENRES), artists_in_genre)
    styles = random.choice(_STYLES.split(", "), len(genres))
    count = len(genres) * by_artist
    return pl.DataFrame(
        {
            "track_id": [f"track-{number:04}" for number in range(1, count + 1)],
            "title": _names(_TITLE_WORDS, count, random),
            "artist": _names(_ARTIST_WORDS, len(genres), random).repeat(by_artist),
            "labels": np.repeat([f"{g}|{s}" for g, s in zip(genres, styles, strict=True)], by_artist),
            "available": random.permutation(count) >= count // 100,
        }
    )


def with_releases_and_rights(tracks: pl.DataFrame, released: np.ndarray, until: date) -> pl.DataFrame:
    """`released` has each album's date.

    A few artists also have a single from today, which nobody has played.
    """
    row = pl.int_range(pl.len())
    album = row // ALBUM_LENGTH
    tracks = tracks.with_columns(
        artist_id=pl.format("artist-{}", album // ALBUMS_BY_ARTIST + 1),
        album=pl.col("title").first().over(album),
        release_date=released.repeat(ALBUM_LENGTH),
        explicit=row % 13 == 5,
        territories=pl.when(album % 11 == 7).then(pl.lit("CA|GB|US")),
    )
    singles = tracks.gather_every(5 * ALBUM_LENGTH * ALBUMS_BY_ARTIST).with_columns(
        track_id=pl.format("single-{}", row + 1),
        title=pl.col("title") + " Again",
        album=None,
        release_date=until,
    )
    return pl.concat([tracks, singles], how="vertical_relaxed").with_columns(
        isrc=pl.format("ZZMCT25{}", row.cast(pl.String).str.zfill(5))
    )


def _names(words: tuple[str, str], count: int, random: np.random.Generator) -> np.ndarray:
    pairs = product(*(choices.split(", ") for choices in words))
    return random.choice([" ".join(pair) for pair in pairs], count, replace=False)
