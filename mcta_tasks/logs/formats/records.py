"""JSON and JSON Lines, a record at a time. Numbers stay as written, so long ids keep their digits."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

import polars as pl

from mcta_tasks.logs.formats import limits
from mcta_tasks.logs.formats.cells import BLOCK, ROW, Cells, Unreadable, Wanted, fold

BATCH = 20_000
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
BETWEEN = re.compile(r"[\s,\ufeff]*")
ONE_OF_JSON_LINES = re.compile(r".*\n(?=\{)")
TOO_DEEP = f"its JSON is nested over {limits.NESTING} deep."


def read_records(start: str, text: IO[str], wanted: Wanted) -> Cells:
    """`start` has already been read from `text`."""
    malformed: dict[int, str] = {}
    values = _values(start, text, malformed)
    records = _records_at(values, wanted.records) if wanted.records else _unwrapped(values, wanted)
    spellings: dict[str, str] = {}
    parts, row = [pl.DataFrame(schema={ROW: pl.UInt32})], 1
    while not (wanted.first_rows and row > 1) and (batch := list(islice(records, BATCH))):
        columns = {ROW: pl.int_range(row, row + len(batch), dtype=pl.UInt32, eager=True)}
        for key, cells in _columns(batch, "", wanted):
            name = spellings.setdefault(fold(key), key)
            if cells is not None:
                columns[name] = cells.fill_null(columns[name]) if name in columns else cells
        parts.append(pl.DataFrame(columns))
        row += len(batch)
        limits.check_rows(row, malformed)
    frame = pl.concat(parts, how="diagonal").filter(~pl.col(ROW).is_in(list(malformed)))
    return Cells(frame, list(spellings.values()), malformed)


def _values(buffer: str, text: IO[str], malformed: dict[int, str]) -> Iterator[Any]:
    """The items of an array, or else the values that follow one another."""
    at, lines_gone, in_array, row = 0, 0, False, 0
    while True:
        at = BETWEEN.match(buffer, at).end()  # type: ignore[union-attr]
        if buffer.startswith("]" if in_array else "[", at):
            at, in_array = at + 1, not in_array
            continue
        try:
            value, end = DECODER.raw_decode(buffer, at)
        except RecursionError:
            raise Unreadable(TOO_DEEP) from None
        except json.JSONDecodeError as error:
            if not in_array and (line := ONE_OF_JSON_LINES.match(buffer, at)):
                at, row = line.end(), row + 1
                malformed[row] = f"record {row:,} is not valid JSON ({error.msg}). Mend it."
                limits.check_rows(row, malformed)
                yield None
                continue
            too_long = len(buffer) - at > limits.LINE
            if not too_long and (more := text.read(BLOCK)):
                buffer, lines_gone, at = buffer[at:] + more, lines_gone + buffer.count("\n", 0, at), 0
                continue
            if at == len(buffer) and not in_array:
                return
            cause = f", or a record there is over {limits.LINE:,} characters long" if too_long else ""
            raise Unreadable(
                f"line {lines_gone + error.lineno:,} is not valid JSON ({error.msg}){cause}. "
                "Mend it, or export the file again if it was cut short."
            ) from None
        if end - at > 2 * limits.NESTING and _too_deep(value):
            raise Unreadable(TOO_DEEP)
        at, row = end, row + 1
        yield value


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING + 1):
        inner = [v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)]
        if not inner:
            return False
        level = list(chain.from_iterable(inner))
    return True


def _unwrapped(values: Iterator[Any], wanted: Wanted) -> Iterator[Any]:
    """A file that is one object around one list of records, as in `{"events": [...]}`, is that list."""
    first = list(islice(values, 2))
    if len(first) == 1 and isinstance(first[0], dict):
        lists = [v for v in first[0].values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if len(lists) == 1 and len({fold(key) for key in first[0]} & wanted.names) < 2:
            return iter(lists[0])
    return chain(first, values)


def _records_at(values: Iterator[Any], path: str) -> Iterator[Any]:
    """A value that lacks the path is itself a record."""
    for value in values:
        found = value
        for key in path.split("."):
            found = found.get(key, value) if isinstance(found, dict) else value
        yield from found if isinstance(found, list) else [found]


def _columns(batch: list[Any], prefix: str, wanted: Wanted) -> Iterator[tuple[str, pl.Series | None]]:
    """Each key, with its values if it is wanted: `user.id` if nested, `artists[].name` for a list's first."""
    records = [record if isinstance(record, dict) else {} for record in batch]
    for key in dict.fromkeys(chain.from_iterable(records)):
        name, folded = prefix + key, fold(prefix + key)
        if not fold(key) or not (wanted.has(name) or any(n.startswith(folded) for n in wanted.names)):
            yield name, None
            continue
        values = [record.get(key) for record in records]
        kinds = set(map(type, values))
        if dict in kinds:
            yield from _columns(values, f"{name}.", wanted)
        if list in kinds:
            yield from _columns([v and isinstance(v, list) and v[0] for v in values], f"{name}[].", wanted)
        if dict not in kinds or str in kinds:
            texts = values if kinds <= {str, type(None)} else list(map(_text, values))
            yield name, pl.Series(texts, dtype=pl.String) if wanted.has(name) else None


def _text(value: Any) -> str | None:
    if isinstance(value, list):
        return "|".join(item for item in value if isinstance(item, str)) or None
    return None if value is None or isinstance(value, dict) else str(value)
