"""Each track with its names and tallies."""

import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.run import Run
from mcta_tasks.engine.step import Step
from mcta_tasks.gates.figures import Figures, Totals
from mcta_tasks.steps.arrays import read_popularity

# So that among a handful of listeners, one is no craze.
IMAGINED_LISTENERS = 100
# PostgreSQL indexes no more than 2,700 bytes.
LONGEST_NAME = 600


def chart(given: Inputs) -> pl.DataFrame:
    """Names come from the tracks file, and else from the logs' first naming of the track."""
    logged = (
        given.names()
        .filter(pl.col("artist").is_not_null() | pl.col("title").is_not_null())
        .sort("first", "artist", "title")
        .group_by("track_id")
        .agg(pl.col("artist", "title").drop_nulls().first())
        .collect()
    )
    named = (
        given.read(tables.TRACK_IDS)
        .join(given.tracks_file(), on="track_id", how="left", maintain_order="left")
        .join(logged, on="track_id", how="left", maintain_order="left")
        .with_columns(
            pl.coalesce("title", "title_right"),
            pl.coalesce("artist", "artist_right").str.head(LONGEST_NAME),
            pl.col("available").fill_null(True),
        )
    )
    # "Abba" and "ABBA" are one artist.
    one_spelling = pl.col("artist").mode().min().over(pl.col("artist").str.normalize().str.to_lowercase())
    listeners = given.rows(tables.LISTENERS) + IMAGINED_LISTENERS
    return named.hstack(read_popularity(given)).with_columns(one_spelling, pl.col("arrivals") / listeners)


def counts(given: Inputs, part: int, made: dict[str, pl.DataFrame]) -> Totals:
    """How many of the tracks that were heard the tracks file tells of."""
    listed = given.tracks_file().join(made["chart"], on="track_id", how="semi")
    return {"listed": len(listed), "with_availability": listed["available"].count()}


def figures(run: Run, totals: Totals) -> dict[str, Figures]:
    lost = run.rows(tables.TRACK_IDS) - totals["rows"]["chart"]
    return {
        "chart": {"tracks_lost": lost, **{name: totals[name] for name in ("listed", "with_availability")}}
    }


STEP = Step(
    chart,
    "Name and count the tracks",
    files=("logs", "tracks"),
    reads=(tables.TRACK_IDS, tables.LISTENERS, tables.TALLIES),
    writes=(tables.CHART,),
    counts=counts,
    figures=figures,
)
