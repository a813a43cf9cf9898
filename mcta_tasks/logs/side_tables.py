"""Reading the tables that accompany logs, in any format that a log may have."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import polars as pl

from mcta_tasks.errors import MctaError
from mcta_tasks.logs.files import is_clutter
from mcta_tasks.logs.formats import Cells, Unreadable, Wanted, inside, tables_in
from mcta_tasks.logs.ids import read_ids, read_names
from mcta_tasks.logs.table_formats import current_files
from mcta_tasks.settings.logs import Logs
from mcta_tasks.store import list_files


def read_tables(
    url: str, settings: Logs, wanted: Wanted, read: Callable[[Cells], pl.DataFrame]
) -> pl.DataFrame:
    """`url` is one file, or a folder or zip of the table's parts."""
    frames, files = [], current_files(list_files(url))
    for file in files:
        for member, cells in tables_in(file):
            name = member or file.name
            if (len(files) == 1 and not member) or not is_clutter(name, among_logs=False):
                with inside(f"{file.url}/{member}".rstrip("/")):
                    table = cells(replace(wanted, encoding=settings.encoding))
                    if not table.header:
                        raise Unreadable("it is empty. Export it again.")
                    table.refuse_malformed()
                    frames.append(read(table))
    if not frames:
        raise MctaError(f"There is no table in {url}. Check the path.")
    return pl.concat(frames)


def opaque_ids(column: pl.Series) -> pl.Series:
    """Null where an id is missing, or is an e-mail or IP address."""
    ids, addresses = read_ids(column)
    return ids if addresses is None else ids.set(addresses.fill_null(False), None)  # type: ignore[arg-type]


def optional_text(cells: Cells, roles: Mapping[str, str], role: str) -> pl.Series:
    if role in roles:
        return read_names(cells.frame[roles[role]])
    return pl.repeat(None, len(cells.frame), dtype=pl.String, eager=True)
