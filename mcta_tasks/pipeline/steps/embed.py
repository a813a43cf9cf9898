import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.model.arrays import Ragged, column, rows_of, starts_of
from mcta_tasks.model.embedding import learn_vectors, select, sessions_of, thinned
from mcta_tasks.pipeline.inputs import read_plays, read_popularity, voters
from mcta_tasks.pipeline.run import Run


def embed(run: Run) -> pl.DataFrame:
    settings, counts = run.settings.embedding, column(read_popularity(run), "plays")
    counts[np.argsort(-counts, kind="stable")[settings.max_tracks :]] = 0
    sample = []
    for chunk, listeners, chosen in voters(run):
        plays = read_plays(run, chunk, chosen)
        sessions = sessions_of(*plays)
        firsts = sessions.starts[:-1]
        owner = column(listeners, "hash")[np.searchsorted(plays.starts, firsts, "right") - 1]
        luck = owner.astype(np.int64) << 31 | plays.age[firsts]
        sample.append(select(sessions, np.flatnonzero(thinned(sessions, luck, counts, settings))))
    starts = starts_of(np.concatenate([np.diff(part.starts) for part in sample]))
    sessions = Ragged(starts, np.concatenate([part.values for part in sample]))
    tracks, vectors = learn_vectors(sessions, counts, settings)
    return run.read(tables.TRACK_IDS)[tracks].with_columns(vector=rows_of(vectors))
