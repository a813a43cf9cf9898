"""CSV and TSV as people save them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

import polars as pl

from mcta_tasks.logs.formats import limits
from mcta_tasks.logs.formats.cells import BLOCK, ROW, Cells, Unreadable, Wanted, fold, pick

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50
MANY_COLUMNS = 6


@dataclass(frozen=True)
class Layout:
    header: Sequence[str]
    separator: str
    lines_above: int = 0
    quoted: bool = True


def read_delimited(start: str, text: IO[str], wanted: Wanted) -> Cells:
    """`start` has already been read from `text`."""
    start += _line(text)
    layout = _layout(start.split("\n", HEADER_WITHIN)[:HEADER_WITHIN], wanted)
    header = [name or f"column {number}" for number, name in enumerate(layout.header, 1)]
    picked = pick(header, wanted.names)
    block = "".join(start.split("\n", layout.lines_above)[layout.lines_above :]) or _block(text)
    parts, row = (
        [pl.DataFrame(schema={ROW: pl.UInt32} | dict.fromkeys(picked, pl.String))],
        layout.lines_above + 1,
    )
    malformed: dict[int, str] = {}
    while block:
        frame = _tidy_rows(block, layout)
        if frame is None:
            frame = _untidy_rows(block, text, layout, row, malformed)
        columns = (frame.to_series(position).alias(name) for name, position in picked.items())
        part = pl.DataFrame(
            [pl.int_range(row, row + len(frame), dtype=pl.UInt32, eager=True).alias(ROW), *columns]
        )
        parts.append(part.filter(_filled(frame)) if all(c.has_nulls() for c in frame[:, 1:]) else part)
        row += len(frame)
        limits.check_rows(row)
        block = _block(text)
    return Cells(pl.concat(parts), header, malformed)


def _filled(frame: pl.DataFrame) -> pl.Series:
    return frame.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()


def _block(text: IO[str]) -> str:
    return text.read(BLOCK) + _line(text)


def _line(text: IO[str]) -> str:
    line = text.readline(limits.LINE)
    if len(line) == limits.LINE:
        raise Unreadable(f"a line is over {limits.LINE:,} characters long.")
    return line


def _layout(lines: list[str], wanted: Wanted) -> Layout:
    """The header is the line, and the separator the one, that gives the most wanted names."""
    best, most = None, 0
    for number, line in enumerate(lines):
        for separator in SEPARATORS:
            cells = _split(line, separator)
            if most < 2 and (known := _headerless(cells, separator, wanted)):
                return known
            found = len({fold(cell) for cell in cells} & (wanted.names or frozenset()))
            if found > most:
                best, most = Layout(cells, separator, number + 1), found
    if best and most >= 2:
        return best
    number, line = next(((n, line) for n, line in enumerate(lines) if line.strip()), (0, ""))
    separator = max(SEPARATORS, key=line.count)
    if wanted.header:
        return Layout(wanted.header, separator)
    return best or Layout(_split(line, separator), separator, number + 1)


def _headerless(cells: list[str], separator: str, wanted: Wanted) -> Layout | None:
    for header, pattern in wanted.headerless.items():
        if not wanted.header and len(cells) == len(header) and re.fullmatch(pattern, "\t".join(cells)):
            # Last.fm 1K, the one with six columns, leaves quotes in its tab form as they were typed.
            return Layout(header, separator, quoted=(separator, len(header)) != ("\t", 6))
    return None


def _split(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        raise Unreadable(f"one of its first rows has a field of over {limits.FIELD:,} bytes.") from None


def _tidy_rows(block: str, layout: Layout) -> pl.DataFrame | None:
    """The fast way. It reads every column, because Polars misses damage in columns that it skips."""
    width, quotes = len(layout.header), layout.quoted and '"' in block
    if width > MANY_COLUMNS and width * block.count("\n") > 4 * BLOCK:
        raise Unreadable(f"it has {width:,} columns, but most of its rows are far shorter.")
    if quotes and not _well_quoted(block, layout.separator):
        return None
    with suppress(pl.exceptions.PolarsError):
        return pl.read_csv(
            (layout.separator.join(map(str, range(width))) + "\n" + block).encode(),
            infer_schema=False,
            separator=layout.separator,
            quote_char='"' if quotes else None,
            null_values="" if quotes else None,
        )
    return None


def _well_quoted(block: str, separator: str) -> bool:
    """Polars may join the rows between two stray quotes. In TSV, so may any pair of quotes on two lines."""
    inner = '[^"\\n]' if separator == "\t" else '[^"]'
    field = f'([^"\\n{separator}]*|"({inner}|"")*")'
    return pl.Series([block]).str.contains(f"^{field}([\\n{separator}]{field})*$").item()


def _untidy_rows(
    block: str, text: IO[str], layout: Layout, first_row: int, malformed: dict[int, str]
) -> pl.DataFrame:
    """Stray quotes, spaces before quotes, spare separators, or a field that runs past the block."""
    width, fields = len(layout.header), list[str]()
    for row, cells in enumerate(_records(block, text, layout), first_row):
        if isinstance(cells, list) and any(cell.strip() for cell in cells[width:]):
            cells = f"it has {len(cells)} fields, and the table has {width} columns"
        if isinstance(cells, str):
            advice = (
                "Put quotes around a field that holds a separator or a quote, and double the quotes in it."
            )
            malformed[row], cells = f"row {row:,} cannot be read: {cells}. {advice}", []
            limits.check_malformed(malformed, row)
        fields += cells[:width] + [""] * (width - len(cells))
    columns = {str(position): fields[position::width] for position in range(width)}
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String)).select(pl.all().replace("", None))


def _records(block: str, text: IO[str], layout: Layout) -> Iterator[list[str] | str]:
    """Each row's cells, or what is wrong with its line."""
    lines = io.StringIO(block).readlines()
    whole_lines = layout.separator == "\t" and all(
        line.count("\t") == len(layout.header) - 1 for line in lines
    )
    if whole_lines or not layout.quoted:  # TSV is often written with no quoting at all
        yield from ([_unquoted(cell) for cell in line.rstrip("\n").split("\t")] for line in lines)
        return

    def from_line(at: int) -> Iterator[str]:
        yield from map(lines.__getitem__, range(at, len(lines)))
        while line := _line(text):  # a quoted field runs past the block
            lines.append(line)
            yield line

    at = 0
    while at < len(lines):
        first, reader = (
            at,
            csv.reader(from_line(at), delimiter=layout.separator, skipinitialspace=True, strict=True),
        )
        try:
            while at < len(lines):
                yield next(reader)
                at = first + reader.line_num
        except csv.Error as error:
            if len(lines[at]) > limits.FIELD:
                raise Unreadable(f"a row has a field of over {limits.FIELD:,} bytes.") from None
            yield str(error)
            at += 1


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*"', cell) else cell
