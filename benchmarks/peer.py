"""The script that an engineer would write instead: Polars counts, ALS fits, top 100 for everyone."""

import sys

import numpy as np
import polars as pl
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

log = pl.scan_parquet(f"{sys.argv[1]}/*.parquet")
if "event" in log.collect_schema():
    log = log.filter(pl.col("event").is_in(["play", "like", "download"]))
pairs = (
    log.select(
        user=pl.col("user_id").cast(pl.Categorical("users")).to_physical(),
        track=pl.col("track_id").cast(pl.Categorical("tracks")).to_physical(),
    )
    .group_by("user", "track")
    .len()
    .collect()
)
users, tracks, plays = (column.to_numpy() for column in pairs)
counts = csr_matrix((plays.astype(np.float32), (users, tracks)))
with threadpool_limits(1, "blas"):
    model = AlternatingLeastSquares(random_state=0)
    model.fit(counts, show_progress=False)
    top, _ = model.recommend(np.arange(counts.shape[0]), counts, N=100)
print(f"{counts.shape[0]:,} listeners, {counts.nnz:,} pairs, {top.size:,} recommendations")
