"""Stored tables, read as the arrays that the model works on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.model.arrays import Array, column, matrix_of, starts_of
from mcta_tasks.model.points import Points
from mcta_tasks.model.popularity import AGE, PARTS
from mcta_tasks.model.scores import PLAY, Events, Pairs, pair_rows
from mcta_tasks.model.standing import standing_needed
from mcta_tasks.model.together import Neighbours

LISTENING = (tables.TRACK_IDS, tables.SONGS, tables.LISTENERS, tables.EVENTS, tables.SCORES)
SAMPLED = (*LISTENING, tables.TALLIES, tables.DAYS)
# A global step reads every listener of a log up to this size, and a sample of a larger one.
SAMPLE_EVENTS, SAMPLE_EVENTS_PER_TRACK = 2_000_000, 100


class Plays(NamedTuple):
    starts: Array
    track: Array
    age: Array


def read_pairs(given: Inputs, chunk: int) -> Pairs:
    scores = given.read(tables.SCORES, chunk)
    starts = starts_of(given.read(tables.LISTENERS, chunk, ["pairs"])["pairs"])
    return Pairs(starts, *(column(scores, name) for name in Pairs._fields[1:]))


def read_events(given: Inputs, chunk: int) -> Events:
    events = given.read(tables.EVENTS, chunk)
    starts = starts_of(given.read(tables.LISTENERS, chunk, ["events"])["events"])
    return Events(starts, *(column(events, name) for name in Events._fields[1:]))


def read_plays(given: Inputs, chunk: int, chosen: Array) -> Plays:
    """The full plays of the chosen listeners."""
    pairs, events = read_pairs(given, chunk), read_events(given, chunk)
    kept = np.repeat(chosen, np.diff(events.starts)) & (events.event == PLAY)
    starts = starts_of(kept)[events.starts]
    return Plays(starts, pairs.track[pair_rows(pairs, starts, events.pair[kept])], events.age[kept])


def read_points(given: Inputs, chunk: int) -> Points:
    points, listeners = given.read(tables.POINTS, chunk), len(given.read(tables.LISTENERS, chunk, ["pairs"]))
    return Points(
        starts_of(np.bincount(column(points, "user"), minlength=listeners)),
        column(points, "share"),
        column(points, "idle"),
        column(points, "log_score"),
        starts_of(points["size"]),
        column(given.read(tables.MEMBERS, chunk), "pair"),
    )


def read_vectors(given: Inputs) -> Array:
    return matrix_of(given.read(tables.LINKS, columns=["vector"])["vector"])


def read_neighbours(given: Inputs, tracks: int) -> Neighbours:
    links = given.read(tables.NEIGHBOURS)
    starts = starts_of(np.bincount(column(links, "track"), minlength=tracks))
    return Neighbours(starts, column(links, "neighbour"), column(links, "weight"))


def read_popularity(given: Inputs) -> pl.DataFrame:
    """The voters' tallies added up, with a row for every track."""
    total, needed = (
        np.zeros((given.rows(tables.SONGS), len(tables.TALLIED)), np.int64),
        voting_days(given),
    )
    for chunk in range(given.chunks):
        voted = given.read(tables.TALLIES, chunk).filter(pl.col("standing") >= needed)
        for part in voted.partition_by("standing", include_key=False):
            tallies = part.to_numpy()
            track = tallies[:, 0]
            total[track, :AGE] += tallies[:, 1 : AGE + 1]
            total[track, AGE:] = np.maximum(total[track, AGE:], tallies[:, AGE + 1 :])
    return pl.DataFrame(total / PARTS, schema=list(tables.TALLIED), orient="row")


def voting_days(given: Inputs) -> int:
    """The active days that give a listener a say in other people's lists."""
    active = column(given.read(tables.LISTENERS, columns=["active_days"]), "active_days")
    return standing_needed(active)


def sample_share(given: Inputs) -> float:
    """The share of listeners who hold enough sightings of the catalogue."""
    tracks = given.read(tables.TALLIES, columns=["track"])["track"].n_unique()
    events = int(given.read(tables.DAYS)["hours"].arr.sum().sum())
    return given.share * min(1.0, max(SAMPLE_EVENTS, SAMPLE_EVENTS_PER_TRACK * tracks) / max(1, events))


def voters(given: Inputs, share: float = 1.0) -> Iterator[tuple[int, pl.DataFrame, Array]]:
    """Each chunk that the sample touches, its listeners, and which of them are voters in the sample."""
    needed = voting_days(given)
    for chunk in range(given.chunks):
        if given.hashes(chunk)[0] < share * tables.HASHES:
            listeners = given.read(tables.LISTENERS, chunk)
            sampled = column(listeners, "hash") < share * tables.HASHES
            yield chunk, listeners, sampled & (column(listeners, "active_days") >= needed)
