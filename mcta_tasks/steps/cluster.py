"""Each listener's interest points."""

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.run import Run
from mcta_tasks.engine.step import Step
from mcta_tasks.gates.figures import ENOUGH_LISTENERS, Figures, Totals, ratio
from mcta_tasks.model.arrays import Ragged, has_vector, owners_of
from mcta_tasks.model.points import find_points
from mcta_tasks.steps.arrays import read_pairs, read_vectors


def cluster(given: Inputs, chunk: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    similar = Ragged.of(given.read(tables.LINKS, columns=["similar"])["similar"])
    points = find_points(
        read_pairs(given, chunk), has_vector(read_vectors(given)), similar, given.settings.cluster
    )
    columns = {name: getattr(points, name) for name in ("share", "idle", "log_score")}
    columns |= {"user": owners_of(points.starts), "size": np.diff(points.member_starts)}
    return pl.DataFrame(columns), pl.DataFrame({"pair": points.members})


def counts(given: Inputs, chunk: int, made: dict[str, pl.DataFrame]) -> Totals:
    return {"with_points": made["points"]["user"].n_unique()}


def figures(run: Run, totals: Totals) -> dict[str, Figures]:
    listeners = run.rows(tables.LISTENERS)
    return {
        "points": {"listeners_share": ratio(totals["with_points"], listeners, listeners >= ENOUGH_LISTENERS)}
    }


STEP = Step(
    cluster,
    "Find each listener's tastes",
    reads=(tables.LISTENERS, tables.SCORES, tables.LINKS),
    settings=("cluster",),
    writes=(tables.POINTS, tables.MEMBERS),
    chunked=True,
    counts=counts,
    figures=figures,
)
