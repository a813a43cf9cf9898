"""What every format is read into."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import polars as pl

from mcta_tasks.errors import MctaError

ROW = "#row"
BLOCK = 4_000_000
"""Text is read this many characters at a time."""


class Unreadable(Exception):
    """What is wrong inside a file, and the settings that may cure it. `inside` adds which file."""

    def __init__(self, cause: str, **cure: Any) -> None:
        super().__init__(cause)
        self.cure = cure


@contextmanager
def inside(url: str) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise MctaError(f"{url}: {error}") from None


@dataclass(frozen=True)
class Wanted:
    names: frozenset[str]
    """The columns to keep, folded."""
    header: Sequence[str] = ()
    """The names of the columns, if the file gives none."""
    records: str | None = None
    """Where JSON has its records."""
    also: str = "(?!)"
    """A pattern for the folded names of more columns to keep."""
    encoding: str = "utf-8-sig"
    first_rows: bool = False

    def has(self, name: str) -> bool:
        return fold(name) in self.names or bool(re.search(self.also, fold(name)))

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        found: dict[str, int] = {}
        for at, name in enumerate(header):
            key = fold(name) if fold(name) in self.names else name
            if self.has(name) and found.setdefault(key, at) != at:
                raise Unreadable(f"columns {found[key] + 1} and {at + 1} have the same name. Rename one.")
        return {header[at]: at for at in found.values()}


@dataclass(frozen=True)
class Cells:
    frame: pl.DataFrame
    """The wanted columns under the file's own names, and `ROW`, which counts from 1."""
    header: Sequence[str]
    """The names of all the columns."""
    malformed: Mapping[int, str] = field(default_factory=dict)
    """The rows that could not be cut into cells, and what is wrong with each."""
    header_is_data: bool = False

    def refuse_malformed(self, allowed: float = 0) -> None:
        if len(self.malformed) > allowed:
            raise Unreadable(self.malformed[min(self.malformed)])


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """`User ID`, `userId` and `user_id` are one name."""
    return re.sub(r"[\W_]", "", name.casefold())


def is_a_name(text: str) -> bool:
    """Anything else may be a listener's data, and is never shown."""
    return bool(re.fullmatch(r"[#@]?([^\W\d]([^@:]|\.@){0,80})?", text)) and text.isprintable()
