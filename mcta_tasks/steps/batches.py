"""Stored tables, read as what ranking works on."""

from collections.abc import Iterator

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.model.arrays import Ragged, column, matrix_of
from mcta_tasks.model.cascade import Shortlists
from mcta_tasks.model.merging import Merged
from mcta_tasks.ranking.batch import Batch, Knowledge, Listeners
from mcta_tasks.ranking.catalogue import Catalogue
from mcta_tasks.ranking.rules import allowed_tracks
from mcta_tasks.settings import Settings
from mcta_tasks.steps.arrays import (
    LISTENING,
    read_events,
    read_neighbours,
    read_pairs,
    read_points,
    read_vectors,
)

RANKED_FROM = (
    *LISTENING,
    *(tables.NEIGHBOURS, tables.LINKS),
    *(tables.POINTS, tables.MEMBERS, tables.MERGED, tables.SHORTLISTS),
)
RANKED_BY = ("ranker", "score.skip", "cluster.decay", "merge.exact")


def read_knowledge(given: Inputs, catalogue: Catalogue) -> Knowledge:
    vectors = read_vectors(given)
    merged, shortlists = given.read(tables.MERGED), given.read(tables.SHORTLISTS)
    tracks, log_quality = Ragged.of(merged["tracks"]), Ragged.of(merged["log_quality"]).values
    return Knowledge(
        catalogue,
        read_neighbours(given, catalogue.size),
        vectors,
        Merged(
            matrix_of(merged["centre"], vectors.shape[1]), column(merged, "listeners"), *tracks, log_quality
        ),
        Shortlists(*(matrix_of(shortlists[name]) for name in Shortlists._fields)),
    )


def read_catalogue(given: Inputs) -> Catalogue:
    """Today's, with its releases and rights."""
    chart, recordings = given.read(tables.CATALOGUE), given.read(tables.RECORDINGS, columns=["open"])
    similar = given.read(tables.SIMILAR_ARTISTS)
    return Catalogue(chart, allowed_tracks(chart, given.settings), similar, column(recordings, "open"))


def read_listeners(given: Inputs, chunk: int) -> Listeners:
    return Listeners(read_pairs(given, chunk), read_events(given, chunk), read_points(given, chunk))


def batches_of(listeners: Listeners, knowledge: Knowledge, settings: Settings) -> Iterator[tuple[int, Batch]]:
    """Each with its first listener's row."""
    for first, end in listeners.stretches():
        yield first, Batch(listeners.between(first, end), knowledge, settings)
