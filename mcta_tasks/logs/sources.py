"""Where a play came from."""

from enum import IntEnum

import polars as pl

from mcta_tasks.logs.columns import as_text
from mcta_tasks.logs.formats import fold
from mcta_tasks.logs.kinds import read_flags

# `own` is the listener's choice, and `served` is any list.
Source = IntEnum(
    "Source", "own served for_you discover new_artists new_releases mix trending similar radio", start=0
)
NAMES = {fold(source.name): source for source in Source}


def read_sources(column: pl.Series, is_organic: bool) -> pl.Series:
    """Whatever names no list is the listener's own choice."""
    if is_organic:
        return (~read_flags(column, True).fill_null(True)).cast(pl.UInt8)
    text = as_text(column).fill_null("")
    words = text.unique()
    plain = words.str.replace(r"(?i)^\s*mix[_ -]?\d+\s*$", "mix")
    codes = [int(NAMES.get(fold(word), Source.own)) for word in plain]
    return text.replace_strict(words, codes, return_dtype=pl.UInt8).cast(pl.UInt8)
