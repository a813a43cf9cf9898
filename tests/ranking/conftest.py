"""Small random batches, made by the real model from a random log."""

import numpy as np
import polars as pl
import pytest

from mcta_tasks import tables
from mcta_tasks.model import cascade, merging
from mcta_tasks.model.arrays import has_vector, owners_of, starts_of, unit
from mcta_tasks.model.factors import factors_of, learn_factors
from mcta_tasks.model.history import PLAYS_90, history_of
from mcta_tasks.model.points import find_points
from mcta_tasks.model.popularity import PARTS, tally
from mcta_tasks.model.scores import DAY, PLAY, Log, track_scores
from mcta_tasks.model.similarity import similar_tracks
from mcta_tasks.model.tastes import find_tastes
from mcta_tasks.model.together import played_together
from mcta_tasks.ranking.batch import Batch, Cascade, Knowledge, Listeners
from mcta_tasks.ranking.catalogue import Catalogue, artists_of
from mcta_tasks.ranking.rules import allowed_tracks
from mcta_tasks.settings import settings_of

TRACKS, GENRES, LISTENERS = 400, 8, 30


def random_batch(seed, artists=40, day=0, **changes):
    """All but the first two listeners, so that nothing counts from where the log does."""
    rng, settings = (
        np.random.default_rng(seed),
        settings_of({k.replace("__", "."): v for k, v in changes.items()}),
    )
    sizes = rng.choice([1, 20, 60, 400], LISTENERS)
    starts, user = starts_of(sizes), owners_of(starts_of(sizes))
    genre = (user + rng.integers(3, size=len(user) // 10 + 1).repeat(10)[: len(user)]) % GENRES
    track = (genre + GENRES * (rng.random(len(user)) ** 2 * TRACKS / GENRES).astype(int)).astype(np.int32)
    age = np.concatenate([np.sort(rng.integers(1, 400 * DAY, size))[::-1] for size in sizes])
    event = rng.choice(7, len(user), p=[0.8, 0.1, 0.02, 0.01, 0.04, 0.01, 0.02]).astype(np.uint8)
    pairs, events = track_scores(
        Log(starts, track, age, event, np.ones(len(age), np.int8)), np.arange(TRACKS), settings.score
    )

    tallies = tally(pairs, history_of(pairs, events), np.ones(LISTENERS, bool), TRACKS) / PARTS
    chart = (
        pl.DataFrame(tallies.astype(np.float32), list(tables.TALLIED), orient="row")
        .with_columns(
            track_id=pl.Series([f"t{n}" for n in range(TRACKS)]),
            title=pl.Series([f"Title {n}" for n in range(TRACKS)]),
            artist=pl.Series(
                [None if rng.random() < 0.1 else f"Artist {n % artists:02}" for n in range(TRACKS)]
            ),
            labels=pl.lit([], pl.List(pl.String)),
            key=np.arange(TRACKS, dtype=np.uint64),
            work=np.arange(TRACKS) % 360,
            recording=pl.when(pl.Series(rng.random(TRACKS) < 0.9)).then(pl.int_range(TRACKS)),
        )
        .with_columns(lead="artist", performer="artist", available=pl.col("recording").is_not_null())
    )
    played = (event == PLAY) & (age < 365 * DAY)
    neighbours = played_together(
        starts_of(played)[starts], track[played], age[played].astype(np.int32), np.zeros(TRACKS)
    )
    vectors = (
        rng.normal(size=(GENRES, 16))[np.arange(TRACKS) % GENRES] + 0.4 * rng.normal(size=(TRACKS, 16))
    ).astype(np.float32)
    points = find_points(
        pairs, has_vector(vectors), similar_tracks(vectors, tallies[:, 0], settings.cluster), settings.cluster
    )
    owner = owners_of(points.starts)
    crowd = merging.Crowd(
        owner, pairs.starts[owner], points.member_starts, points.members, pairs.track, pairs.score
    )
    merged = merging.merge_points(crowd, np.arange(LISTENERS), vectors, settings.merge)
    catalogue = Catalogue(chart, allowed_tracks(chart, settings), artists_of(chart))
    plays, artist = history_of(pairs, events)[:, PLAYS_90], catalogue.artist
    of_tracks = factors_of(*learn_factors(pairs.tracks, plays, TRACKS), TRACKS)
    first = np.unique(artist, return_index=True)[1][1:]  # an artist is like their first track
    shared = Cascade(vectors, merged, cascade.shortlists_of(vectors, merged.centres))
    of_artists = of_tracks._replace(row=of_tracks.row[first])
    knowledge = Knowledge(catalogue, neighbours, of_tracks, of_artists, unit(vectors[first]), None, day)
    knowledge.cascade = shared if settings.ranker.method == "cascade" else None
    acts = np.where(artist < 0, np.arange(TRACKS), first[artist]).astype(np.int32)
    tastes, taste_of = find_tastes(pairs, plays.astype(float), acts, catalogue.in_season, unit(vectors), 0.5)
    listeners = Listeners.of(pairs, events)._replace(tastes=tastes, taste_of=taste_of, points=points)
    listeners = listeners._replace(hash=rng.integers(2**32, size=LISTENERS, dtype=np.uint32))
    return Batch(listeners.some(slice(2, LISTENERS)), knowledge, settings)


@pytest.fixture(scope="session")
def batch_of():
    return random_batch
