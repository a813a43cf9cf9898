"""Each track with its names and tallies."""

import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.run import Run
from mcta_tasks.engine.step import Step
from mcta_tasks.gates.figures import Figures, Totals
from mcta_tasks.model.popularity import PARTS
from mcta_tasks.steps.arrays import read_popularity

# So that among a handful of listeners, one is no craze.
IMAGINED_LISTENERS = 100


def chart(given: Inputs) -> pl.DataFrame:
    return chart_of(given.read(tables.SONGS), read_popularity(given), given.rows(tables.LISTENERS))


def chart_of(songs: pl.DataFrame, tallies: pl.DataFrame, listeners: int) -> pl.DataFrame:
    chart = songs.hstack(tallies)
    # However many skip it, a track that someone played may still fill a list.
    trend = pl.col("trend").clip((pl.col("latest") > 0) / PARTS).cast(pl.Float32)
    return chart.with_columns(pl.col("arrivals") / (listeners + IMAGINED_LISTENERS), trend)


def figures(run: Run, totals: Totals) -> dict[str, Figures]:
    return {"chart": {"tracks_lost": run.rows(tables.SONGS) - totals["rows"]["chart"]}}


STEP = Step(
    chart,
    "Count each track's listeners",
    reads=(tables.SONGS, tables.LISTENERS, tables.TALLIES),
    writes=(tables.CHART,),
    figures=figures,
)
