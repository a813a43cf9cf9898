import polars as pl

from mcta_tasks.errors import MctaError
from mcta_tasks.model.sampling import fingerprints
from mcta_tasks.pipeline.run import Run


def ingest(run: Run) -> pl.DataFrame:
    heard = run.read_names(run.past_sources, "track_id", "first").filter(pl.col("first") < run.instant)
    tracks = heard.select("track_id").unique().sort("track_id")
    ids = tracks["track_id"]
    if alike := ids.filter(pl.Series(fingerprints(ids)).is_duplicated()).to_list():
        raise MctaError(
            f"The track ids {alike[0]!r} and {alike[-1]!r} have the same 64-bit hash. Rename one."
        )
    return tracks
