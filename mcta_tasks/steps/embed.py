"""A vector for each track, learnt from sessions."""

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.run import Run
from mcta_tasks.engine.step import Step
from mcta_tasks.gates.figures import ENOUGH_LISTENERS, Figures, Totals, ratio
from mcta_tasks.model.arrays import Array, Ragged, column, end_to_end, matrix_of, rows_of
from mcta_tasks.model.embedding import crowding, learn_vectors, sessions_of, thinned
from mcta_tasks.settings.model import Embedding
from mcta_tasks.steps.arrays import LISTENING, read_plays, read_popularity, voters

FEWEST_VECTORS, MORE = 50, 3


def embed(given: Inputs) -> pl.DataFrame:
    settings, counts = given.settings.embedding, column(read_popularity(given), "plays").astype(float)
    counts[np.argsort(-counts, kind="stable")[settings.max_tracks :]] = 0
    tracks, vectors = learn_vectors(sessions := _sessions(given, counts, settings), counts, settings)
    # Many near twins mean that the sample was too small to tell tracks apart within their genres.
    while settings.most_alike and crowding(vectors) * len(vectors) > settings.most_alike:
        settings = settings.model_copy(update={"sightings": MORE * settings.sightings})
        seen, sessions = len(sessions.values), _sessions(given, counts, settings)
        if len(sessions.values) <= seen:
            break
        tracks, vectors = learn_vectors(sessions, counts, settings)
    return given.read(tables.SONGS, columns=["key"])[tracks].with_columns(vector=rows_of(vectors))


def _sessions(given: Inputs, counts: Array, settings: Embedding) -> Ragged:
    sample = []
    for chunk, listeners, chosen in voters(given):
        plays = read_plays(given, chunk, chosen)
        sessions = sessions_of(*plays)
        firsts = sessions.starts[:-1]
        owner = column(listeners, "hash")[np.searchsorted(plays.starts, firsts, "right") - 1]
        luck = owner.astype(np.int64) << 31 | plays.age[firsts]
        sample.append(sessions.select(np.flatnonzero(thinned(sessions, luck, counts, settings))))
    return Ragged(*end_to_end(sample))


def counts(given: Inputs, part: int, made: dict[str, pl.DataFrame]) -> Totals:
    vectors = matrix_of(made["vectors"]["vector"])
    finite = np.isfinite(vectors).all(axis=1)
    return {
        "broken": int((~finite).sum()),
        "crowding": crowding(vectors[finite]),
        "listeners": given.rows(tables.LISTENERS),
    }


def figures(run: Run, totals: Totals) -> dict[str, Figures]:
    share = ratio(totals["crowding"], 1, totals["rows"]["vectors"] >= FEWEST_VECTORS)
    telling = share if totals["listeners"] >= ENOUGH_LISTENERS else None
    return {"vectors": {"broken": totals["broken"], "crowding": share, "crowding_if_telling": telling}}


STEP = Step(
    embed,
    "Learn the tracks' vectors",
    reads=(*LISTENING, tables.TALLIES),
    settings=("embedding",),
    writes=(tables.VECTORS,),
    weekly=True,
    awaited=True,  # collapsed vectors would exhaust the memory of the steps that use them
    counts=counts,
    figures=figures,
)
