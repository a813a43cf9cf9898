"""Equal rows: duplicates, or true repeats where a file's times are coarser than a song."""

import numpy as np
import polars as pl

KEY = ["user_id", "track_id", "timestamp", "event"]
COARSE_STEPS = (600_000, 900_000)  # ten and fifteen minutes; hours and days in any zone are multiples
MOST_REPEATS = 65_535


def number_repeats(events: pl.DataFrame) -> tuple[pl.Series, pl.Series | None]:
    """Each row's `repeat`, and which rows are duplicates, if any are."""
    earlier = _equal_rows_before(events.select(KEY))
    if earlier is not None and any(
        (events["timestamp"].to_physical() % step == 0).all() for step in COARSE_STEPS
    ):
        return earlier.cast(pl.UInt16, strict=False), earlier > MOST_REPEATS
    return pl.zeros(len(events), pl.UInt16, eager=True), None if earlier is None else earlier > 0


def _equal_rows_before(keys: pl.DataFrame) -> pl.Series | None:
    """Sorted hashes find the few rows that may be equal, and only those are compared."""
    hashes = keys.hash_rows()
    ordered = np.sort(hashes.to_numpy())
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(shared):
        return None
    suspects = hashes.is_in(pl.Series(shared).implode()).arg_true()
    counts = keys[suspects].select(pl.int_range(pl.len(), dtype=pl.UInt32).over(KEY)).to_series()
    return pl.zeros(len(keys), pl.UInt32, eager=True).scatter(suspects, counts)
