"""Factors for the most played tracks, and for the artists."""

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.run import Run
from mcta_tasks.engine.step import Step
from mcta_tasks.gates.figures import ENOUGH_LISTENERS, Figures, Totals
from mcta_tasks.model.arrays import (
    Array,
    Ragged,
    distinct_keys,
    end_to_end,
    has_vector,
    matrix_of,
    rows_of,
    starts_of,
    starts_where,
)
from mcta_tasks.model.factors import learn_factors
from mcta_tasks.model.history import PLAYS_90, history_of
from mcta_tasks.model.scores import Events, Pairs
from mcta_tasks.ranking.catalogue import artists_of
from mcta_tasks.steps.arrays import SAMPLED, read_events, read_pairs, sample_share, voters


def factorise(given: Inputs) -> tuple[pl.DataFrame, pl.DataFrame]:
    songs = given.read(tables.SONGS, columns=["key", "performer"])
    sample = [
        liked_by(read_pairs(given, chunk), read_events(given, chunk), chosen)
        for chunk, _, chosen in voters(given, sample_share(given))
    ]
    starts, track, plays = end_to_end(sample)
    tracks, of_tracks = learn_factors(Ragged(starts, track), plays, len(songs))
    artist, names = artists_of(songs)
    own, row = distinct_keys(Ragged(starts, artist[track]), len(names))
    named, of_artists = learn_factors(own, np.bincount(row + 1, plays, 1)[1:], len(names))
    return (
        songs[tracks].with_columns(factors=rows_of(of_tracks)),
        pl.DataFrame({"artist": names[named], "factors": rows_of(of_artists)}),
    )


def liked_by(pairs: Pairs, events: Events, chosen: Array) -> list[Array]:
    """The chosen listeners' tracks, and their faded plays."""
    kept = np.repeat(chosen, np.diff(pairs.starts)) & pairs.is_evidence
    starts = starts_of(np.diff(starts_where(pairs.starts, kept))[chosen])
    return [starts, pairs.track[kept], history_of(pairs, events)[kept, PLAYS_90]]


def counts(given: Inputs, part: int, made: dict[str, pl.DataFrame]) -> Totals:
    tracks, artists = (matrix_of(made[table.name]["factors"]) for table in STEP.writes)
    return {
        "broken": sum(int((~np.isfinite(rows).all(axis=1)).sum()) for rows in (tracks, artists)),
        "with_factors": int(has_vector(tracks).sum()),
        "listeners": given.rows(tables.LISTENERS),
    }


def figures(run: Run, totals: Totals) -> dict[str, Figures]:
    telling = totals["with_factors"] if totals["listeners"] >= ENOUGH_LISTENERS else None
    return {"track_factors": {"broken": totals["broken"], "with_factors": telling}}


STEP = Step(
    factorise,
    "Find the ways in which listeners differ",
    reads=SAMPLED,
    writes=(tables.TRACK_FACTORS, tables.ARTIST_FACTORS),
    weekly=True,
    counts=counts,
    figures=figures,
)
