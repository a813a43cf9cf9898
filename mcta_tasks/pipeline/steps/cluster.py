import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.model.arrays import Ragged, has_vector, owners_of
from mcta_tasks.model.points import find_points
from mcta_tasks.pipeline.inputs import read_pairs, read_vectors
from mcta_tasks.pipeline.run import Run


def cluster(run: Run, chunk: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    similar = Ragged.of(run.read(tables.LINKS, columns=["similar"])["similar"])
    points = find_points(read_pairs(run, chunk), has_vector(read_vectors(run)), similar, run.settings.cluster)
    columns = {name: getattr(points, name) for name in ("share", "idle", "log_score")}
    columns |= {"user": owners_of(points.starts), "size": np.diff(points.member_starts)}
    return pl.DataFrame(columns), pl.DataFrame({"pair": points.members})
