"""Bytes to cells. A file's first bytes say how it is packed and what format it is in."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from mcta_tasks.logs.formats import limits
from mcta_tasks.logs.formats.cells import ROW, Cells, Unreadable, Wanted, fold, inside, is_a_name
from mcta_tasks.logs.formats.containers import ZIP, Allowance, Opener, unpacked, zip_members
from mcta_tasks.logs.formats.delimited import read_delimited
from mcta_tasks.logs.formats.records import read_records
from mcta_tasks.store import File, on_disk

__all__ = ["ROW", "Cells", "ReadCells", "Unreadable", "Wanted", "fold", "inside", "is_a_name", "tables_in"]

ReadCells = Callable[[Wanted], Cells]
START = 65_536
JSON = re.compile(r"[\s\ufeff]*(\{|\[\s*([\[\]{\"\d]|$))")


def tables_in(file: File) -> Iterator[tuple[str, ReadCells]]:
    """A way to read the file, under the name "", or one for each member of a zip, under its name."""
    with on_disk(file) as path, path.open("rb") as stream, inside(file.url), _damage():
        allowance = Allowance(limits.unpacked_bytes(file.size))
        if stream.peek(4).startswith(ZIP):
            for name, opener in zip_members(stream, allowance):
                yield name, partial(_read, name, opener, None, allowance)
        else:
            yield "", partial(_read, file.name, lambda: path.open("rb"), path, allowance)


def _read(name: str, opener: Opener, path: Path | None, allowance: Allowance, wanted: Wanted) -> Cells:
    with _damage(), opener() as packed:
        stream = unpacked(packed, allowance)
        if stream.peek(4).startswith(ZIP):
            raise Unreadable("it is a zip inside a packed file. Unpack the outer one.")
        if stream.peek(4).startswith(b"PAR1"):
            cells = _read_parquet(path if path and stream is packed else stream.read(), wanted)
        else:
            cells = _read_text(name, io.TextIOWrapper(stream, wanted.encoding), wanted)
    for column in cells.frame:
        if column.dtype == pl.String and (column.str.len_bytes().max() or 0) > limits.FIELD:  # type: ignore[operator]
            row = cells.frame[ROW].filter(column.str.len_bytes() > limits.FIELD)[0]
            raise Unreadable(f"row {row:,} has a field of over {limits.FIELD:,} bytes.")
    return cells


def _read_text(name: str, text: io.TextIOWrapper, wanted: Wanted) -> Cells:
    start = text.read(START)
    if not start.strip() and len(start) < START:
        return Cells(pl.DataFrame(schema={ROW: pl.UInt32}), [])
    is_json = JSON.match(start) or re.search(r"\.(jsonl?|ndjson)(\.gz|\.zstd?)?$", name, re.I)
    return (read_records if is_json else read_delimited)(start, text, wanted)


def _read_parquet(source: Path | bytes, wanted: Wanted) -> Cells:
    scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
    schema = scan.collect_schema()
    limits.check_rows(scan.select(pl.len()).collect().item(), {})
    columns: dict[str, pl.Expr] = {}
    for name, kind in schema.items():
        if isinstance(kind, pl.Struct):
            columns |= {f"{name}.{f.name}": pl.selectors.by_name(name).struct[f.name] for f in kind.fields}
        else:
            columns[name] = pl.col(name)
    picked = (columns[name].alias(name) for name in wanted.positions(list(columns)))
    scan = scan.head(START) if wanted.first_rows else scan
    return Cells(scan.select(picked).collect().with_row_index(ROW, 1), list(columns))


@contextmanager
def _damage() -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise Unreadable(
            "it is not Parquet, nor CSV or JSON in the expected encoding. "
            "Save it as UTF-8, or set logs.encoding, for example to cp1252 or utf-16.",
            encoding="utf-16"
            if getattr(error, "object", b"")[:2] in (b"\xff\xfe", b"\xfe\xff")
            else "cp1252",
        ) from None
    except (
        OSError,
        EOFError,
        ValueError,
        NotImplementedError,
        zipfile.BadZipFile,
        zlib.error,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        # The library's own words may quote the file, and so a listener.
        raise Unreadable(
            f"it is damaged or cut short ({type(error).__name__}). Copy or export it again."
        ) from None
