import polars as pl

from mcta_tasks import tables
from mcta_tasks.pipeline.inputs import count_listeners, read_popularity
from mcta_tasks.pipeline.run import Run

# So that among a handful of listeners, one is no craze.
IMAGINED_LISTENERS = 100
# PostgreSQL indexes no more than 2,700 bytes.
LONGEST_NAME = 600


def chart(run: Run) -> pl.DataFrame:
    """Names come from the tracks file, and else from the logs' first naming of the track."""
    logged = (
        run.read_names(run.past_sources)
        .lazy()
        .filter(pl.col("artist").is_not_null() | pl.col("title").is_not_null(), pl.col("first") < run.instant)
        .sort("first", "artist", "title")
        .group_by("track_id")
        .agg(pl.col("artist", "title").drop_nulls().first())
        .collect()
    )
    named = (
        run.read(tables.TRACK_IDS)
        .join(run.read_tracks_file(), on="track_id", how="left", maintain_order="left")
        .join(logged, on="track_id", how="left", maintain_order="left")
        .with_columns(
            pl.coalesce("title", "title_right"),
            pl.coalesce("artist", "artist_right").str.head(LONGEST_NAME),
            pl.col("available").fill_null(True),
        )
    )
    # "Abba" and "ABBA" are one artist.
    one_spelling = pl.col("artist").mode().min().over(pl.col("artist").str.normalize().str.to_lowercase())
    listeners = count_listeners(run) + IMAGINED_LISTENERS
    return named.hstack(read_popularity(run)).with_columns(one_spelling, pl.col("arrivals") / listeners)
