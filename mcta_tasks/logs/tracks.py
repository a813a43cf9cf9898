import polars as pl

from mcta_tasks.settings.logs import Logs


def read_tracks(url: str, settings: Logs) -> pl.DataFrame:
    labels = pl.col("labels").str.split("|").fill_null([])
    return pl.read_csv(url, infer_schema=False).select("track_id", "title", "artist", labels, available=True)
