import numpy as np
import polars as pl

from mcta_tasks.model.arrays import owners_of, starts_of
from mcta_tasks.model.together import played_together
from mcta_tasks.pipeline.inputs import count_tracks, read_plays, sample_share, voters
from mcta_tasks.pipeline.run import Run


def neighbours(run: Run) -> pl.DataFrame:
    sample = [read_plays(run, chunk, chosen) for chunk, _, chosen in voters(run, sample_share(run))]
    found = played_together(
        starts_of(np.concatenate([np.diff(plays.starts) for plays in sample])),
        np.concatenate([plays.track for plays in sample]),
        np.concatenate([plays.age for plays in sample]),
        count_tracks(run),
    )
    return pl.DataFrame({"track": owners_of(found.starts), "neighbour": found.track, "weight": found.weight})
