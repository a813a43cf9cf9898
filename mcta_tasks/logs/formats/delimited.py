"""CSV and TSV. Polars parses them, once the quoting that people get wrong is mended."""

import re
from contextlib import suppress
from typing import IO

import polars as pl

from mcta_tasks.logs.formats import limits
from mcta_tasks.logs.formats.cells import BLOCK, ROW, Cells, Unreadable, Wanted, is_a_name
from mcta_tasks.logs.formats.layout import layout_of

MANY_COLUMNS, SPARE_COLUMNS = 6, 8
MALFORMED = (
    "row {:,} cannot be read: it has a stray quote, or more fields than the table's {} columns. "
    "Put quotes around a field that holds a separator or a quote, and double the quotes in it."
)


def read_delimited(start: str, text: IO[str], wanted: Wanted) -> Cells:
    """`start` has already been read from `text`."""
    layout = layout_of(start := _to_end_of_row(start, text), wanted)
    header = [name or f"column {number}" for number, name in enumerate(layout.header, 1)]
    positions, width, above = wanted.positions(header), len(header), layout.lines_above
    parts, row = [pl.DataFrame(schema={ROW: pl.UInt32} | dict.fromkeys(positions, pl.String))], above + 1
    malformed: dict[int, str] = {}
    block = "".join(start.split("\n", above)[above:])
    while block := block or _to_end_of_row(text.read(BLOCK), text):
        frame = _parse(block, layout.separator, width)
        numbers = pl.int_range(row, row := row + len(frame), dtype=pl.UInt32, eager=True).alias(ROW)
        part = pl.DataFrame([numbers, *(frame.to_series(at).alias(name) for name, at in positions.items())])
        if frame.width > width or all(column.has_nulls() for column in frame[:, 1:]):
            spilt = _filled(frame[:, width:])
            malformed |= {number: MALFORMED.format(number, width) for number in numbers.filter(spilt)}
            part = part.filter(_filled(frame) & ~spilt)
        parts.append(part)
        limits.check_rows(row, malformed)
        if wanted.first_rows:
            break
        block = ""
    return Cells(pl.concat(parts), header, malformed, not all(map(is_a_name, header)))


def _to_end_of_row(block: str, text: IO[str]) -> str:
    """A quoted field may run on for several lines."""
    lines, quotes, room = [block], block.count('"') if '"' in block else 0, limits.FIELD
    while (len(lines) == 1 or (quotes % 2 and room > 0)) and (line := text.readline(limits.LINE)):
        if len(line) == limits.LINE:
            raise Unreadable(f"a line is over {limits.LINE:,} characters long.")
        lines.append(line)
        quotes, room = quotes + line.count('"'), room - len(line)
    return "".join(lines)


def _parse(block: str, separator: str, width: int) -> pl.DataFrame:
    """Rows that are too long spill into spare columns. All are read: Polars misses damage in any it skips."""
    if width > MANY_COLUMNS and width * block.count("\n") > 4 * BLOCK:
        raise Unreadable(f"it has {width:,} columns, but most of its rows are far shorter.")
    quote = '"' if '"' in block else None
    rows = _mended(block, separator, width) if quote else block

    def read(columns: int) -> pl.DataFrame:
        return pl.read_csv(
            f"{separator.join(map(str, range(columns)))}\n{rows}".encode(),
            infer_schema=False,
            separator=separator,
            quote_char=quote,
            null_values=quote and "",
            truncate_ragged_lines=columns > width,
        )

    with suppress(pl.exceptions.PolarsError):
        return read(width)
    return read(width + SPARE_COLUMNS)


def _mended(block: str, separator: str, width: int) -> str:
    """Polars would join the rows between two stray quotes. In TSV without quoting they are text."""
    unquoted = separator == "\t" and block.count("\t") >= (width - 1) * block.count("\n")
    inner, bare = '[^"\n]' if unquoted else '[^"]', f"[^\n{separator}]"
    field = f'([^"\n{separator}]*|"({inner}|"")*")'
    if pl.Series([block]).str.contains(f"^{field}([\n{separator}]{field})*$").item():
        return block

    def mend(found: re.Match[str]) -> str:
        quoted, other = found.groups()
        if other and not unquoted and other.startswith('"'):
            return f"stray{separator}" * width + "stray"
        return quoted or '"' + other.replace('"', '""') + '"'

    with_quotes = f'(?<!{bare}) *+(?:("(?:{inner}|"")*+") *(?!{bare})|([^"\n{separator}]*+"{bare}*))'
    return re.sub(with_quotes, mend, block)


def _filled(frame: pl.DataFrame) -> pl.Series:
    return frame.select(pl.any_horizontal(False, pl.all().str.strip_chars().fill_null("") != "")).to_series()
