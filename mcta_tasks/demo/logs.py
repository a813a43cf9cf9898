"""Made-up listening: several tastes a listener, albums, favourites, drift, new releases and moods."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from mcta_tasks.demo.catalogue import (
    ALBUM_LENGTH,
    ALBUMS_BY_ARTIST,
    GENRES,
    MOODS,
    invent_tracks,
    with_releases_and_rights,
)
from mcta_tasks.tables import TIME

DAY, TRACK_SECONDS = 86_400, 210
MOOD_DAYS = 21
POST_TEXTS = (
    ("What a wonderful day, I love this!", "Great news, so happy right now"),
    ("On the train, reading the paper", "Tea, then the laundry"),
    ("Feeling lonely and miserable tonight", "An awful week, I could cry"),
)
# The event that it follows, the event, its chance, and the seconds between the two.
REACTIONS = (
    ("play", "like", 0.03, 60),
    ("play", "download", 0.01, 90),
    ("like", "unlike", 0.06, 3 * DAY),
    ("skip", "dislike", 0.06, 5),
    ("dislike", "undislike", 0.15, 2 * DAY),
)
SOURCES = {"search": 0.6, "for_you": 0.16, "mix_1": 0.1, "radio": 0.08, "discover": 0.06}


def write_demo_logs(
    folder: Path, until: date, listeners: int = 300, days: int = 90, seed: int = 0, sources: bool = False
) -> None:
    """Write `logs/YYYY-MM-DD.parquet` for each of the days before `until`, `tracks.csv` and `posts.csv`.

    With `sources`, they are those of an app that shows the lists.
    """
    random = np.random.default_rng(seed)
    # Few listeners get a small catalogue, so that they still have tracks in common.
    tracks = invent_tracks(min(max(listeners // 50, 2), 6), random)
    sessions = _sessions(listeners, days, random)
    liking, (release, appeal) = _liking(listeners, len(tracks), random), _appeal(days, len(tracks), random)
    events = _with_reactions(_plays(sessions, liking, appeal, random), random)
    events = _with_sources(events, seed) if sources else events

    first = until - timedelta(days)
    user_id = pl.format("listener-{}", (pl.col("user") + 1).cast(pl.String).str.zfill(3)).alias("user_id")
    timestamp = (pl.lit(first).cast(TIME) + pl.duration(seconds="second")).cast(TIME).alias("timestamp")
    track_id = pl.lit(tracks["track_id"]).gather("track")
    events = events.filter(pl.col("second") < days * DAY).sort("second", maintain_order=True)
    log = events.select(user_id, track_id, timestamp, "event", *["source"] * sources)
    (folder / "logs").mkdir(parents=True, exist_ok=True)
    for (day,), rows in log.group_by(pl.col("timestamp").dt.date().alias("day")):
        rows.write_parquet(folder / "logs" / f"{day}.parquet")
    released = np.datetime64(first) + release.astype("timedelta64[D]")
    with_releases_and_rights(tracks, released, until).write_csv(folder / "tracks.csv")
    posts = _posts(sessions, random).select(user_id, timestamp, "emotion", "text")
    posts.write_csv(folder / "posts.csv", datetime_format="%Y-%m-%dT%H:%M:%SZ")


def _sessions(listeners: int, days: int, random: np.random.Generator) -> pl.DataFrame:
    """At most one a listener and day, each in one genre. Tastes drift, and a mood lasts for weeks."""
    listens = random.random((listeners, days)) < 0.1 + 0.8 * random.beta(2, 2.5, (listeners, 1))
    listens[0] = listens[:, 0] = True  # Every day has a file, and every listener a play.
    user, day = np.nonzero(listens)
    spell = (day + random.integers(MOOD_DAYS, size=listeners)[user]) // MOOD_DAYS
    mood = random.integers(len(MOODS), size=(listeners, days // MOOD_DAYS + 2))[user, spell]

    # Of a listener's four tastes one fades, two stay and one grows.
    place = random.permuted(np.tile(np.arange(len(GENRES)), (listeners, 1)), axis=1)[user]
    progress = (day / days)[:, None]
    taste = np.select([place == 0, place <= 2, place == 3], [1 - progress, 0.7, progress], 0.005)
    suits_mood = np.array([MOODS.index(name) for name in GENRES.values()]) == mood[:, None]
    genre = _draw(taste * np.where(suits_mood, 5, 1), random)
    second = day * DAY + random.integers(6 * 3600, 22 * 3600, len(day))
    return pl.DataFrame({"user": user, "second": second, "mood": mood, "genre": genre})


def _liking(listeners: int, tracks: int, random: np.random.Generator) -> np.ndarray:
    """By listener and album: some artists are famous, and everyone has their own favourites."""
    artists = tracks // ALBUM_LENGTH // ALBUMS_BY_ARTIST
    by_artist = random.lognormal(0, 0.6, artists) * random.gamma(0.8, size=(listeners, artists))
    by_album = by_artist.repeat(ALBUMS_BY_ARTIST, axis=1)
    return by_album * random.gamma(2, size=by_album.shape)


def _appeal(days: int, tracks: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each album's first day, and its appeal by day.

    Every fourth comes out during the log, and is played a lot at first.
    """
    albums = tracks // ALBUM_LENGTH
    release = np.where(np.arange(albums) % 4 == 3, random.integers(days, size=albums), -1000)
    age = np.arange(days)[:, None] - release
    return release, np.where(age < 0, 0, 1 + 5 * 0.5 ** (np.abs(age) / 7))


def _plays(
    sessions: pl.DataFrame, liking: np.ndarray, appeal: np.ndarray, random: np.random.Generator
) -> pl.DataFrame:
    """A session is an album in order, or the listener's favourites of its genre, shuffled."""
    lengths = random.integers(4, ALBUM_LENGTH + 2, len(sessions))
    opening = np.repeat(lengths.cumsum() - lengths, lengths)
    place = np.arange(len(opening)) - opening
    user, start, genre = (sessions[name].to_numpy().repeat(lengths) for name in ("user", "second", "genre"))

    in_genre = liking.shape[1] // len(GENRES)
    choices = genre[:, None] * in_genre + np.arange(in_genre)
    weights = liking[user[:, None], choices] * appeal[start[:, None] // DAY, choices]
    album = genre * in_genre + _draw(weights, random)
    favourite = random.integers(ALBUM_LENGTH, size=liking.shape)[user, album]
    shuffled = album * ALBUM_LENGTH + (favourite + 3 * random.geometric(0.45, len(user))) % ALBUM_LENGTH
    in_order = album[opening] * ALBUM_LENGTH + place % ALBUM_LENGTH
    return pl.DataFrame(
        {
            "user": user,
            "track": np.where(random.random(len(user))[opening] < 0.4, in_order, shuffled),
            "second": start + place * TRACK_SECONDS,
            "skipped": random.random(len(user)) < 0.08,
        }
    ).select(pl.exclude("skipped"), event=pl.when("skipped").then(pl.lit("skip")).otherwise(pl.lit("play")))


def _with_reactions(events: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    for cause, event, chance, delay in REACTIONS:
        causes = events.filter(pl.col("event") == cause, random.random(len(events)) < chance)
        events = pl.concat([events, causes.with_columns(pl.col("second") + delay, event=pl.lit(event))])
    return events


def _with_sources(events: pl.DataFrame, seed: int) -> pl.DataFrame:
    """All that a listener does on a day is in one place. A list's tracks are shown before they are played."""
    visit = events.select(pl.struct("user", pl.col("second") // DAY).rank("dense")).to_series().to_numpy()
    places = np.random.default_rng(seed).choice(list(SOURCES), visit.max() + 1, p=list(SOURCES.values()))
    events = events.with_columns(source=places[visit])
    shown = events.filter(pl.col("source") != "search", pl.col("event").is_in(["play", "skip"]))
    return pl.concat([events, shown.with_columns(pl.col("second") - 30, event=pl.lit("impression"))])


def _posts(sessions: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    """Half of the sessions follow a post that shows the listener's mood."""
    posted = sessions.filter(random.random(len(sessions)) < 0.5)
    mood = posted["mood"].to_numpy()
    return posted.with_columns(
        pl.col("second") - 600,
        emotion=np.array(MOODS)[mood],
        text=np.array(POST_TEXTS)[mood, random.integers(2, size=len(mood))],
    )


def _draw(weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A column for each row, with chances in proportion to the weights."""
    totals = weights.cumsum(axis=1)
    return (totals > random.random((len(weights), 1)) * totals[:, -1:]).argmax(axis=1)
