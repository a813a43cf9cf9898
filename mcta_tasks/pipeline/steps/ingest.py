import polars as pl

from mcta_tasks.pipeline.run import Run


def ingest(run: Run) -> pl.DataFrame:
    heard = run.scan_sources(run.past_sources, "names").filter(pl.col("first") < run.instant)
    return heard.select("track_id").unique().sort("track_id").collect()
