"""Stored tables, read as the arrays that the model works on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.model.arrays import Array, Ragged, column, end_to_end, padded, starts_of, starts_where
from mcta_tasks.model.history import NEVER
from mcta_tasks.model.points import Points
from mcta_tasks.model.popularity import PARTS, add_up
from mcta_tasks.model.sampling import numbers_of
from mcta_tasks.model.scores import DAY, PLAY, Events, Log, Pairs, in_order, pair_rows, say_of
from mcta_tasks.model.standing import standing_needed
from mcta_tasks.model.tastes import Tastes
from mcta_tasks.model.together import Neighbours

LISTENING = (tables.TRACK_IDS, tables.SONGS, tables.LISTENERS, tables.EVENTS, tables.SCORES)
SAMPLED = (*LISTENING, tables.TALLIES, tables.DAYS)
# A global step reads every listener of a log up to this size, and a sample of a larger one.
SAMPLE_EVENTS, SAMPLE_EVENTS_PER_TRACK = 2_000_000, 100


class Plays(NamedTuple):
    starts: Array
    track: Array
    age: Array


def read_log(given: Inputs, chunk: int) -> tuple[pl.DataFrame, Log]:
    listeners, (starts, records) = given.log(chunk)
    recording = numbers_of(records["track"], given.read(tables.TRACK_IDS, columns=["key"])["key"])
    ms, event = records["ms"].copy(), records["event"].copy()
    rows = in_order(starts, recording, ms, event, records["repeat"])
    age = int(given.instant.timestamp()) - ms[rows] // 1000
    say = say_of(records["source"] != 0, event, ms)[rows]
    # No row has left its listener's stretch.
    return listeners, Log(np.searchsorted(rows, starts), recording[rows], age, event[rows], say)


def read_pairs(given: Inputs, chunk: int) -> Pairs:
    scores = given.read(tables.SCORES, chunk)
    starts = starts_of(given.read(tables.LISTENERS, chunk, ["pairs"])["pairs"])
    return Pairs(starts, *(column(scores, name) for name in Pairs._fields[1:]))


def read_events(given: Inputs, chunk: int) -> Events:
    events = given.read(tables.EVENTS, chunk)
    starts = starts_of(given.read(tables.LISTENERS, chunk, ["events"])["events"])
    return Events(starts, *(column(events, name) for name in Events._fields[1:]))


def read_plays(given: Inputs, chunk: int, chosen: Array, days: int = NEVER) -> Plays:
    return plays_of(read_pairs(given, chunk), read_events(given, chunk), chosen, days)


def sampled_plays(given: Inputs, days: int = NEVER) -> Plays:
    sample = [
        read_plays(given, chunk, chosen, days) for chunk, _, chosen in voters(given, sample_share(given))
    ]
    return Plays(*end_to_end(sample))


def plays_of(pairs: Pairs, events: Events, chosen: Array, days: int = NEVER) -> Plays:
    """The chosen listeners' full plays of the last days that have a say."""
    kept = np.repeat(chosen, np.diff(events.starts)) & (events.event == PLAY) & (events.age <= days * DAY)
    kept &= events.say > 0
    starts = starts_where(events.starts, kept)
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


def read_tastes(given: Inputs, chunk: int) -> Tastes:
    tastes, listeners = given.read(tables.TASTES, chunk), len(given.read(tables.LISTENERS, chunk, ["pairs"]))
    starts = starts_of(np.bincount(column(tastes, "user"), minlength=listeners))
    return Tastes(starts, *(column(tastes, name) for name in Tastes._fields[1:]))


def read_vectors(given: Inputs) -> Array:
    return padded(given.read(tables.LINKS, columns=["vector"])["vector"])


def neighbours_in(table: pl.DataFrame) -> Neighbours:
    return Neighbours(*Ragged.of(table["neighbours"]), Ragged.of(table["weights"]).values)


def as_columns(links: Neighbours) -> dict[str, pl.Series]:
    return {
        "neighbours": Ragged(links.starts, links.track).series(),
        "weights": Ragged(links.starts, links.weight).series(),
    }


def read_popularity(given: Inputs) -> pl.DataFrame:
    """The voters' tallies added up, with a row for every track."""
    total, needed = (
        np.zeros((given.rows(tables.SONGS), len(tables.TALLIED)), np.int64),
        voting_days(given),
    )
    for chunk in range(given.chunks):
        voted = given.read(tables.TALLIES, chunk).filter(pl.col("standing") >= needed)
        add_up(total, column(voted, "track"), voted.select(tables.TALLIED).to_numpy(writable=True))
    return popularity_of(total)


def popularity_of(tallies: Array) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(tables.TALLIED, tallies.astype(np.float32).T / PARTS, strict=True)))


def voting_days(given: Inputs) -> int:
    """The active days that give a listener a say in other people's lists."""
    active = column(given.read(tables.LISTENERS, columns=["active_days"]), "active_days")
    return standing_needed(active)


def sample_share(given: Inputs) -> float:
    """The share of listeners who hold enough sightings of the catalogue."""
    tracks = np.count_nonzero(np.bincount(given.read(tables.TALLIES, columns=["track"])["track"]))
    return min(1.0, max(SAMPLE_EVENTS, SAMPLE_EVENTS_PER_TRACK * int(tracks)) / count_events(given))


def count_events(given: Inputs) -> int:
    return max(1, int(given.read(tables.DAYS)["hours"].arr.sum().sum()))


def voters(given: Inputs, share: float = 1.0) -> Iterator[tuple[int, pl.DataFrame, Array]]:
    """Each chunk that the sample touches, its listeners, and which of them are voters in the sample."""
    needed = voting_days(given)
    for chunk in range(given.chunks):
        if given.hashes(chunk)[0] < share * tables.HASHES:
            listeners = given.read(tables.LISTENERS, chunk)
            sampled = column(listeners, "hash") < share * tables.HASHES
            yield chunk, listeners, sampled & (column(listeners, "active_days") >= needed)
