"""Equal rows: duplicates, or true repeats where a file's times are coarser than a song."""

import numpy as np
import polars as pl

KEY = ["user_id", "track_id", "timestamp", "event"]
COARSE_STEPS = (600_000, 900_000)  # ten and fifteen minutes; hours and days in any zone are multiples
MOST_REPEATS = 65_534
TO_THE_MINUTE = MOST_REPEATS + 1
"""The `repeat` of an event from an export that drops the seconds."""


def with_repeats(events: pl.DataFrame) -> pl.DataFrame:
    """One table's events with `repeat`, after which rows that are still equal are duplicates."""
    if "repeat" in events:
        return events
    times = events["timestamp"].to_physical()
    coarse = len(times) and any(times[0] % step == 0 and (times % step == 0).all() for step in COARSE_STEPS)
    earlier = equal_rows_before(events[KEY]) if coarse else None
    repeats = (
        np.zeros(len(events), np.uint16) if earlier is None else earlier.clip(0, MOST_REPEATS).to_numpy()
    )
    return events.hstack([pl.Series("repeat", repeats.astype(np.uint16, copy=False))])


def known_to_the_second(rough: pl.DataFrame, events: pl.DataFrame) -> pl.Series:
    """Which of the `rough` events are copies of one in `events` that has its seconds."""
    exact = events.filter(pl.col("repeat") != TO_THE_MINUTE).select(KEY)
    minutes = exact.with_columns(pl.col("timestamp").dt.truncate("1m")).unique().with_columns(known=True)
    return rough.join(minutes, on=KEY, how="left", maintain_order="left")["known"].is_not_null()


def equal_rows_before(keys: pl.DataFrame) -> pl.Series | None:
    """None if all rows differ. Sorted hashes find the few that may be equal, and only those are compared."""
    hashes = keys.hash_rows()
    ordered = np.sort(hashes.to_numpy())
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(shared):
        return None
    suspects = hashes.is_in(pl.Series(shared).implode()).arg_true()
    counts = keys[suspects].select(pl.int_range(pl.len(), dtype=pl.UInt32).over(keys.columns)).to_series()
    return pl.zeros(len(keys), pl.UInt32, eager=True).scatter(suspects, counts)
