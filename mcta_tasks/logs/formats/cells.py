"""What every format is read into."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache

import polars as pl

from mcta_tasks.errors import MctaError

ROW = "#row"
BLOCK = 4_000_000
"""Text is read this many characters at a time."""


class Unreadable(Exception):
    """What is wrong inside a file. `inside` adds which file."""


@contextmanager
def inside(url: str) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise MctaError(f"{url}: {error}") from None


@dataclass(frozen=True)
class Wanted:
    names: frozenset[str] | None
    """The columns to keep, folded. None keeps all."""
    header: Sequence[str] = ()
    """The names of the columns, if the file gives none."""
    headerless: Mapping[tuple[str, ...], str] = field(default_factory=dict)
    """Known tables without a header: their columns, and a pattern for a row joined by tabs."""


@dataclass(frozen=True)
class Cells:
    frame: pl.DataFrame
    """The wanted columns under the file's own names, and `ROW`, which counts from 1."""
    header: Sequence[str]
    """The names of all the columns."""
    malformed: Mapping[int, str] = field(default_factory=dict)
    """The rows that could not be cut into cells, and what is wrong with each."""

    def refuse_malformed(self, allowed: float = 0) -> None:
        if len(self.malformed) > allowed:
            raise Unreadable(self.malformed[min(self.malformed)])


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """`User ID`, `userId` and `user_id` are one name."""
    return re.sub(r"[\W_]", "", name.casefold())


def pick(header: Sequence[str], names: Container[str] | None) -> dict[str, int]:
    """The position of each wanted column."""
    picked: dict[str, int] = {}
    for position, name in enumerate(header):
        key = name if names is None else fold(name)
        if (names is None or key in names) and picked.setdefault(key, position) != position:
            raise Unreadable(f"columns {picked[key] + 1} and {position + 1} have the same name. Rename one.")
    return {header[position]: position for position in picked.values()}
