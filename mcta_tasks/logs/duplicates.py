"""One play in several records, and true repeats that only look so."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from mcta_tasks.tables import Event

KEY = ["user_id", "track_id", "timestamp", "event"]
COARSE_STEPS = (600_000, 900_000)  # ten and fifteen minutes; hours and days in any zone are multiples
NEAR, MINUTE = 10_000, 60_000
MOST_COMPARED = 32
# An export has no true repeats at one instant. Its `repeat` holds these bits, and a hash of the track's name.
EXPORTED, TO_THE_MINUTE, SCROBBLED, NAME = 2**15, 2**14, 2**13, 2**13 - 1


def with_repeats(events: pl.DataFrame) -> pl.DataFrame:
    """One table's events with `repeat`, after which rows that are still equal are duplicates."""
    if "form" in events:
        # Letters and digits alone, since some exporters strip commas and quotes.
        ids = events["track_id"].unique()
        hashes = [xxh32_intdigest(name.encode()) & NAME for name in ids.str.replace_all(r"[\W_]", "")]
        names = events["track_id"].replace_strict(ids, hashes, return_dtype=pl.UInt16).cast(pl.UInt16)
        return events.with_columns(repeat=events["form"] | names)
    times = events["timestamp"].to_physical()
    coarse = len(times) and any(times[0] % step == 0 and (times % step == 0).all() for step in COARSE_STEPS)
    earlier = equal_rows_before(events[KEY]).clip(0, EXPORTED - 1) if coarse else pl.lit(0)
    return events.with_columns(repeat=earlier.cast(pl.UInt16))


def equal_rows_before(keys: pl.DataFrame) -> pl.Series:
    """Sorted hashes find the few rows that may be equal, and only those are compared."""
    hashes, counts = keys.hash_rows(), pl.zeros(len(keys), pl.UInt32, eager=True)
    ordered = np.sort(hashes.to_numpy())
    if not len(shared := ordered[1:][ordered[1:] == ordered[:-1]]):
        return counts
    rows = hashes.is_in(pl.Series(shared).implode()).arg_true()
    return counts.scatter(rows, keys[rows].select(pl.int_range(pl.len()).over(keys.columns)).to_series())


def near_copies(listener: NDArray, track: NDArray, ms: NDArray, event: NDArray, repeat: NDArray) -> NDArray:
    """Which plays and skips another row records better, or seconds earlier. Equal rows are not marked."""
    copies, exported = np.zeros(len(ms), bool), repeat.max(initial=0) >= EXPORTED
    for pair in _neighbours(listener, ms, exported):
        name = (
            np.where(repeat[pair] >= EXPORTED, repeat[pair] & NAME, track[pair]) if exported else track[pair]
        )
        pair = pair[:, (track[pair[0]] == track[pair[1]]) | (name[0] == name[1])]
        form = np.where(repeat[pair] >= EXPORTED, repeat[pair] & ~np.uint16(NAME), 0)
        first_is_better = np.where(form[0] == form[1], ms[pair[0]] < ms[pair[1]], form[0] < form[1])
        (kept, copy), form = np.where(first_is_better, pair, pair[::-1]), np.sort(form, axis=0)
        gap, slack = ms[copy] - ms[kept], NEAR + MINUTE * (form & TO_THE_MINUTE > 0)
        again = (track[kept] == track[copy]) & (event[kept] == event[copy]) & (gap > 0) & (gap < NEAR)
        is_copy = np.where(form[0] == form[1], again, (-slack[1] < gap) & (gap < slack[0]))
        copies[copy[is_copy & (event[kept] <= Event.skip) & (event[copy] <= Event.skip)]] = True
    return copies


def _neighbours(listener: NDArray, ms: NDArray, exported: bool) -> Iterator[NDArray]:
    """Pairs of one listener's rows that are close in time: those next to each other, then one apart…"""
    moments, order = (listener.astype(np.int64) << 38) + ms // 1000, np.arange(len(ms))
    if (moments[1:] < moments[:-1]).any():
        moments = moments[order := np.argsort(moments)]
    reach = (NEAR + MINUTE * exported) // 1000
    close = np.flatnonzero(np.diff(moments) <= reach) + 1
    if exported or (ms[order[close]] != ms[order[close - 1]]).any():  # coarse times have only ties
        for lag in range(1, MOST_COMPARED + 1):
            close = close[(close >= lag) & (moments[close] - moments[np.maximum(close - lag, 0)] <= reach)]
            if len(close):
                yield order[np.stack([close - lag, close])]
