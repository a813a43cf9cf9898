"""Stored tables, read as what ranking works on."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.model.arrays import Ragged, column, matrix_of, padded, present_in, starts_of
from mcta_tasks.model.cascade import Shortlists
from mcta_tasks.model.factors import factors_of
from mcta_tasks.model.merging import Merged
from mcta_tasks.model.sampling import fingerprints, numbers_of
from mcta_tasks.ranking.batch import Batch, Cascade, Impressions, Knowledge, Listeners
from mcta_tasks.ranking.catalogue import Catalogue, artists_of
from mcta_tasks.ranking.rules import allowed_tracks
from mcta_tasks.ranking.rules.ignored import DAYS
from mcta_tasks.settings import Settings
from mcta_tasks.steps.arrays import (
    LISTENING,
    neighbours_in,
    read_events,
    read_pairs,
    read_points,
    read_tastes,
    read_vectors,
)

RANKED_FROM = (
    *LISTENING,
    *(tables.CATALOGUE, tables.RECORDINGS, tables.SIMILAR_ARTISTS, tables.LINKS, tables.ARTISTS),
    *(tables.TASTES, tables.TASTE_OF, tables.POINTS, tables.MEMBERS, tables.MERGED, tables.SHORTLISTS),
)


def read_knowledge(given: Inputs) -> Knowledge:
    return given.shared(_read_knowledge)


def _read_knowledge(given: Inputs) -> Knowledge:
    chart, recordings = given.read(tables.CATALOGUE), given.read(tables.RECORDINGS, columns=["open"])
    artists, similar = artists_of(chart), given.read(tables.SIMILAR_ARTISTS)
    links = given.read(tables.LINKS, columns=["factors", "neighbours", "weights"])
    neighbours = neighbours_in(links)
    known = artists.names.to_frame("artist").join(
        given.read(tables.ARTISTS), on="artist", how="left", maintain_order="left"
    )
    return Knowledge(
        Catalogue(chart, allowed_tracks(chart, given.settings), artists, similar, column(recordings, "open")),
        neighbours._replace(starts=np.pad(neighbours.starts, (0, len(chart) - len(links)), "edge")),
        factors_of(*present_in(links["factors"]), len(chart)),
        factors_of(*present_in(known["factors"]), len(known)),
        padded(known["vector"]),
        _read_cascade(given) if given.rows(tables.MERGED) else None,
        given.as_of.toordinal(),
    )


def _read_cascade(given: Inputs) -> Cascade:
    merged, shortlists = given.read(tables.MERGED), given.read(tables.SHORTLISTS)
    tracks, log_quality = Ragged.of(merged["tracks"]), Ragged.of(merged["log_quality"]).values
    return Cascade(
        read_vectors(given),
        Merged(matrix_of(merged["centre"]), column(merged, "listeners"), *tracks, log_quality),
        Shortlists(*(matrix_of(shortlists[name]) for name in Shortlists._fields)),
    )


def read_listeners(given: Inputs, chunk: int) -> Listeners:
    listeners = given.read(tables.LISTENERS, chunk)
    return Listeners(
        read_pairs(given, chunk),
        read_events(given, chunk),
        column(listeners, "hash"),
        read_tastes(given, chunk),
        column(given.read(tables.TASTE_OF, chunk), "taste"),
        _read_impressions(given, chunk, listeners["user_id"]),
        read_points(given, chunk),
    )


def _read_impressions(given: Inputs, chunk: int, user_ids: pl.Series) -> Impressions:
    listeners, (starts, records) = given.impressions(chunk, DAYS)
    shown = pl.DataFrame(
        {
            "user": numbers_of(*map(fingerprints, (listeners["user_id"], user_ids))).repeat(np.diff(starts)),
            "track": numbers_of(records["track"], *given.read(tables.RECORDINGS, columns=["key", "track"])),
            "day": records["ms"] // 86_400_000,
        }
    ).filter(pl.col("user") >= 0, pl.col("track") >= 0)
    shown = shown.group_by("user", "track").agg(pl.n_unique("day")).sort("user", "track")
    starts = starts_of(np.bincount(column(shown, "user"), minlength=len(user_ids)))
    return Impressions(starts, column(shown, "track"), column(shown, "day"))


def batches_of(listeners: Listeners, knowledge: Knowledge, settings: Settings) -> Iterator[tuple[int, Batch]]:
    """Each with its first listener's row."""
    for first, end in listeners.stretches():
        yield first, Batch(listeners.between(first, end), knowledge, settings)
