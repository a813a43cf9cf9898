"""Each track's vector as of today, and the tracks similar enough to share a point with it."""

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.run import Run
from mcta_tasks.engine.step import Step
from mcta_tasks.gates.figures import Figures, Totals
from mcta_tasks.model.arrays import column, matrix_of, owners_of, rows_of
from mcta_tasks.model.embedding import fold_in
from mcta_tasks.model.similarity import similar_tracks
from mcta_tasks.steps.arrays import read_neighbours


def link(given: Inputs) -> pl.DataFrame:
    chart, size = given.read(tables.CHART, columns=["age", "listeners"]), given.settings.embedding.size
    learnt = given.read(tables.VECTORS).join(
        given.read(tables.TRACK_IDS), on="track_id", maintain_order="left"
    )
    vectors = np.zeros((len(chart), size), np.float32)
    vectors[column(learnt, "track")] = matrix_of(learnt["vector"], size)

    newer = column(chart, "age") <= (given.as_of - given.made_as_of(tables.VECTORS)).days
    together = read_neighbours(given, len(chart))
    vectors = fold_in(vectors, newer, owners_of(together.starts), together.track, together.weight)
    similar = similar_tracks(vectors, column(chart, "listeners"), given.settings.cluster)
    return pl.DataFrame({"vector": rows_of(vectors), "similar": similar.series()})


def figures(run: Run, totals: Totals) -> dict[str, Figures]:
    return {"links": {"tracks_lost": run.rows(tables.SONGS) - totals["rows"]["links"]}}


STEP = Step(
    link,
    "Link similar tracks",
    reads=(tables.TRACK_IDS, tables.VECTORS, tables.CHART, tables.NEIGHBOURS),
    settings=(
        "embedding.size",
        "cluster.threshold",
        "cluster.similarity",
        "cluster.known_listeners",
        "cluster.cut",
    ),
    writes=(tables.LINKS,),
    figures=figures,
)
