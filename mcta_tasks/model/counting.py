"""The models that only count: the rivals, and the yardsticks of the daily quality series."""

import polars as pl


def faded(hits: pl.DataFrame, half_life: float) -> pl.DataFrame:
    """From user, track and age in days to each pair's `weight`, by which `history` ranks."""
    # The floor keeps very old plays above zero, where a cosine would divide by it.
    weight = (0.5 ** (pl.col("age") / half_life).clip(0, 100)).alias("weight")
    pair = pl.col("user").cast(pl.Int64) * 2**32 + pl.col("track")  # one key takes half the time of two
    pairs = hits.with_columns(weight).group_by(pair=pair).agg(pl.first("user", "track"), pl.sum("weight"))
    return pairs.select("user", "track", pl.col("weight").round_sig_figs(12))


def trending(weights: pl.DataFrame) -> pl.DataFrame:
    """Each track's `weight` of late. Nobody counts for more than one."""
    return weights.group_by("track").agg(pl.col("weight").clip(0, 1).sum().round_sig_figs(9))


def popular(pairs: pl.DataFrame) -> pl.DataFrame:
    """Each track's listeners, as its `weight`."""
    return pairs.group_by("track").agg(weight=pl.col("user").n_unique().cast(pl.Float64))
