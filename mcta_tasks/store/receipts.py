"""A receipt is written after the files that it lists, so files without one do not count."""

import io
import json
from collections.abc import Mapping
from typing import Any

import polars as pl

from mcta_tasks.errors import Unavailable
from mcta_tasks.store.place import Place


def write_frames(
    store: Place, frames: Mapping[str, pl.DataFrame], rows_per_group: int | None = None
) -> dict[str, int]:
    """Write Parquet files by name, and return their sizes for the receipt."""
    sizes = {}
    for name, frame in frames.items():
        buffer = io.BytesIO()
        frame.write_parquet(
            buffer, compression="lz4", statistics=bool(rows_per_group), row_group_size=rows_per_group
        )
        store.write(name, buffer.getbuffer())
        sizes[name] = buffer.tell()
    return sizes


def read_frame(store: Place, name: str, columns: list[str] | None = None) -> pl.DataFrame:
    """A damaged file is deleted. That voids its receipt, so the next run makes it again."""
    try:
        source = store.view(name)
    except FileNotFoundError:
        raise Unavailable(f"{store.url(name)} has gone from the store. Run again to make it anew.") from None
    try:
        return pl.read_parquet(source, columns=columns, glob=False, hive_partitioning=False)
    except (pl.exceptions.ComputeError, pl.exceptions.PanicException, OSError):
        store.delete([name])
        raise Unavailable(f"{store.url(name)} was damaged. Run again to make it anew.") from None


def write_receipt(store: Place, name: str, receipt: Mapping[str, Any]) -> None:
    store.create(name, json.dumps(receipt, default=str).encode())


def read_receipt(store: Place, name: str, sizes: Mapping[str, int]) -> dict[str, Any] | None:
    """The receipt, if it and its files are whole by a listing's `sizes`. A broken one is removed."""
    if name not in sizes:
        return None
    try:
        receipt = json.loads(store.read(name))
        if all(sizes.get(file) == size for file, size in receipt["files"].items()):
            return receipt
        # A listing is no snapshot: it may have passed the files just before another run wrote them.
        fresh = sizes_under(store, name.rpartition("/")[0])
        if all(fresh.get(file) == size for file, size in receipt["files"].items()):
            return receipt
    except (FileNotFoundError, ValueError):
        pass
    store.delete([name])
    return None


def sizes_under(store: Place, folder: str) -> dict[str, int]:
    return {file.name: file.size for file in store.files(folder)}
