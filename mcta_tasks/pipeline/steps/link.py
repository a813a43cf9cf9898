import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.model.arrays import column, matrix_of, owners_of, rows_of
from mcta_tasks.model.embedding import fold_in
from mcta_tasks.model.similarity import similar_tracks
from mcta_tasks.pipeline.inputs import read_neighbours
from mcta_tasks.pipeline.run import Run


def link(run: Run) -> pl.DataFrame:
    chart, size = run.read(tables.CHART).with_row_index("track"), run.settings.embedding.size
    learnt = run.read(tables.VECTORS).join(chart.select("track_id", "track"), on="track_id")
    vectors = np.zeros((len(chart), size), np.float32)
    vectors[column(learnt, "track")] = matrix_of(learnt["vector"], size)

    newer = column(chart, "age") <= (run.as_of - run.job("embed").run.as_of).days
    together = read_neighbours(run)
    vectors = fold_in(vectors, newer, owners_of(together.starts), together.track, together.weight)
    similar = similar_tracks(vectors, column(chart, "listeners"), run.settings.cluster)
    return pl.DataFrame({"vector": rows_of(vectors), "similar": similar.series()})
