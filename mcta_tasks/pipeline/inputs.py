"""Stored tables, read as the arrays that the model works on."""

import json
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.model.arrays import Array, Ragged, column, matrix_of, starts_of
from mcta_tasks.model.cascade import Shortlists
from mcta_tasks.model.merging import Merged
from mcta_tasks.model.points import Points
from mcta_tasks.model.popularity import PARTS
from mcta_tasks.model.scores import PLAY, Events, Pairs, pair_rows
from mcta_tasks.model.standing import standing_needed
from mcta_tasks.model.together import Neighbours
from mcta_tasks.pipeline.run import Run
from mcta_tasks.ranking.forest import Forest, forest_of
from mcta_tasks.ranking.knowledge import Knowledge, Listeners, catalogue_of

# A global step reads every listener of a log up to this size, and a sample of a larger one.
SAMPLE_EVENTS, SAMPLE_EVENTS_PER_TRACK = 2_000_000, 100


class Plays(NamedTuple):
    starts: Array
    track: Array
    age: Array


def read_pairs(run: Run, chunk: int) -> Pairs:
    scores = run.read(tables.SCORES, chunk)
    starts = starts_of(run.read(tables.LISTENERS, chunk, ["pairs"])["pairs"])
    return Pairs(starts, *(column(scores, name) for name in Pairs._fields[1:]))


def read_events(run: Run, chunk: int) -> Events:
    events = run.read(tables.EVENTS, chunk)
    starts = starts_of(run.read(tables.LISTENERS, chunk, ["events"])["events"])
    return Events(starts, *(column(events, name) for name in Events._fields[1:]))


def read_plays(run: Run, chunk: int, chosen: Array) -> Plays:
    """The full plays of the chosen listeners."""
    pairs, events = read_pairs(run, chunk), read_events(run, chunk)
    kept = np.repeat(chosen, np.diff(events.starts)) & (events.event == PLAY)
    starts = starts_of(kept)[events.starts]
    return Plays(starts, pairs.track[pair_rows(pairs, starts, events.pair[kept])], events.age[kept])


def read_points(run: Run, chunk: int) -> Points:
    points, listeners = run.read(tables.POINTS, chunk), len(run.read(tables.LISTENERS, chunk, ["pairs"]))
    return Points(
        starts_of(np.bincount(column(points, "user"), minlength=listeners)),
        column(points, "share"),
        column(points, "idle"),
        column(points, "log_score"),
        starts_of(points["size"]),
        column(run.read(tables.MEMBERS, chunk), "pair"),
    )


def read_vectors(run: Run) -> Array:
    return matrix_of(run.read(tables.LINKS, columns=["vector"])["vector"], run.settings.embedding.size)


def read_merged(run: Run) -> tuple[Merged, Shortlists]:
    merged, shortlists = run.read(tables.MERGED), run.read(tables.SHORTLISTS)
    centres, width = matrix_of(merged["centre"], run.settings.embedding.size), len(shortlists["merged"][0])
    tracks, log_quality = Ragged.of(merged["tracks"]), Ragged.of(merged["log_quality"]).values
    return (
        Merged(centres, column(merged, "listeners"), *tracks, log_quality),
        Shortlists(*(matrix_of(shortlists[name], width) for name in Shortlists._fields)),
    )


def read_neighbours(run: Run) -> Neighbours:
    links = run.read(tables.NEIGHBOURS)
    starts = starts_of(np.bincount(column(links, "track"), minlength=count_tracks(run)))
    return Neighbours(starts, column(links, "neighbour"), column(links, "weight"))


def read_popularity(run: Run) -> pl.DataFrame:
    """The voters' tallies added up, with a row for every track."""
    total, needed = np.zeros((count_tracks(run), len(tables.TALLIED)), np.int64), voting_days(run)
    for chunk in range(run.chunks):
        voted = run.read(tables.TALLIES, chunk).filter(pl.col("standing") >= needed)
        for part in voted.partition_by("standing", include_key=False):
            tallies = part.to_numpy()
            track = tallies[:, 0]
            total[track, :-1] += tallies[:, 1:-1]
            total[track, -1] = np.maximum(total[track, -1], tallies[:, -1])  # the age is not a count
    return pl.DataFrame(total / PARTS, schema=list(tables.TALLIED), orient="row")


def voting_days(run: Run) -> int:
    """The active days that give a listener a say in other people's lists."""
    active = column(run.read(tables.LISTENERS, columns=["active_days"]), "active_days")
    return standing_needed(active) if run.settings.score.screen_accounts else 1


def count_tracks(run: Run) -> int:
    return len(run.read(tables.TRACK_IDS))


def count_listeners(run: Run) -> int:
    return len(run.read(tables.LISTENERS, columns=["hash"]))


def sample_share(run: Run) -> float:
    """The share of listeners who hold enough sightings of the catalogue."""
    tracks = run.read(tables.TALLIES, columns=["track"])["track"].n_unique()
    events = int(run.read(tables.DAYS)["hours"].arr.sum().sum())
    return run.share * min(1.0, max(SAMPLE_EVENTS, SAMPLE_EVENTS_PER_TRACK * tracks) / max(1, events))


def voters(run: Run, share: float = 1.0) -> Iterator[tuple[int, pl.DataFrame, Array]]:
    """Each chunk that the sample touches, its listeners, and which of them are voters in the sample."""
    needed = voting_days(run)
    for chunk in range(run.chunks):
        if run.hashes(chunk)[0] < share * tables.HASHES:
            listeners = run.read(tables.LISTENERS, chunk)
            sampled = column(listeners, "hash") < share * tables.HASHES
            yield chunk, listeners, sampled & (column(listeners, "active_days") >= needed)


def read_listeners(run: Run, chunk: int) -> Listeners:
    return Listeners(read_pairs(run, chunk), read_events(run, chunk), read_points(run, chunk))


def read_knowledge(run: Run, drop_unavailable: bool) -> Knowledge:
    catalogue = catalogue_of(run.read(tables.CHART), drop_unavailable)
    return Knowledge(catalogue, read_neighbours(run), read_vectors(run), *read_merged(run))


def read_rankers(run: Run) -> dict[str, Forest]:
    return {name: forest_of(json.loads(trees)) for name, _, trees in run.read(tables.RANKERS).rows()}
