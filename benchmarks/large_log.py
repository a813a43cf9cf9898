"""Write a made-up log of a chosen size, one Parquet file a day. It measures speed, never quality.

Listeners have up to three genres, play sessions within one, and return to a few favourite artists.
"""

import argparse
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

FIRST_DAY = date(2024, 1, 1)
TRACKS_PER_ARTIST = 10
ARTISTS_PER_GENRE = 20
MEAN_SESSION = 10
FAVOURITES = 6
EVENTS = {"play": 0.90, "skip": 0.06, "like": 0.022, "download": 0.015, "unlike": 0.003}


def skewed(rng, size, limit, power):
    """Whole numbers below `limit`, the small ones far more often."""
    return (rng.random(size) ** power * limit).astype(np.int64)


def write_log(folder, listeners=100_000, tracks=12_028, events_a_year=20_000_000, days=379, seed=0):
    rng = np.random.default_rng(seed)
    genres = max(1, tracks // (TRACKS_PER_ARTIST * ARTISTS_PER_GENRE))
    activity = rng.lognormal(0, 1.1, listeners)
    activity = np.cumsum(activity) / activity.sum()
    tastes = skewed(rng, (listeners, 3), genres, 1.6)
    favourites = skewed(rng, (listeners, FAVOURITES), ARTISTS_PER_GENRE, 1.5)
    shuffled = rng.permutation(tracks)
    user_ids = pl.Series([f"{n:016x}" for n in rng.integers(0, 2**63, listeners)])
    track_ids = pl.Series([f"t{n:07d}" for n in shuffled])

    (folder / "logs").mkdir(parents=True, exist_ok=True)
    for day in (FIRST_DAY + timedelta(n) for n in range(days)):
        sessions = events_a_year // 365 // MEAN_SESSION
        lengths = np.minimum(rng.geometric(1 / MEAN_SESSION, sessions), 60)
        session = np.repeat(np.arange(sessions), lengths)
        size = len(session)
        owner = np.searchsorted(activity, rng.random(sessions))
        user, genre = owner[session], tastes[owner, skewed(rng, sessions, 3, 1.8)][session]
        run = np.cumsum(rng.random(size) < 0.35) + session
        favourite = favourites[user, skewed(rng, run[-1] + 1, FAVOURITES, 1.8)[run]]
        other = skewed(rng, run[-1] + 1, ARTISTS_PER_GENRE, 1.5)[run]
        artist = genre * ARTISTS_PER_GENRE + np.where(rng.random(run[-1] + 1)[run] < 0.8, favourite, other)
        track = artist * TRACKS_PER_ARTIST + skewed(rng, size, TRACKS_PER_ARTIST, 1.7)
        track = np.where(rng.random(size) < 0.05, skewed(rng, size, tracks, 2), track)
        position = np.arange(size) - (np.cumsum(lengths) - lengths)[session]
        midnight = int(datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp())
        seconds = midnight + rng.integers(0, 86_400 - 60 * 210, sessions)[session] + position * 210
        pl.DataFrame(
            {
                "user_id": user_ids.gather(user),
                "track_id": track_ids.gather(track),
                "timestamp": pl.Series(seconds * 1000).cast(pl.Datetime("ms", "UTC")),
                "event": pl.Series(list(EVENTS)).gather(rng.choice(len(EVENTS), size, p=[*EVENTS.values()])),
            }
        ).sort("timestamp", maintain_order=True).write_parquet(folder / "logs" / f"{day}.parquet")

    artists = np.arange(tracks) // TRACKS_PER_ARTIST
    pl.DataFrame(
        {
            "track_id": track_ids,
            "title": [f"Track {n}" for n in range(tracks)],
            "artist": [f"Artist {n}" for n in artists],
            "labels": [f"genre {n}" for n in artists // ARTISTS_PER_GENRE],
        }
    ).write_csv(folder / "tracks.csv")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--listeners", type=int, default=100_000)
    parser.add_argument("--tracks", type=int, default=12_028)
    parser.add_argument("--events-a-year", type=int, default=20_000_000)
    write_log(**vars(parser.parse_args()))
