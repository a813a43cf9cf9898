"""A receipt is written after the files that it lists, so files without one do not count."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from mcta_tasks.store.checked import as_json, as_parquet, read_json
from mcta_tasks.store.place import Place


def write_frames(store: Place, frames: Mapping[str, pl.DataFrame]) -> dict[str, int]:
    """Write Parquet files by name, and return their sizes for the receipt."""
    sizes = {}
    for name, frame in frames.items():
        store.write(name, data := as_parquet(frame))
        sizes[name] = len(data)
    return sizes


def write_receipt(store: Place, name: str, receipt: Mapping[str, Any]) -> None:
    store.create(name, as_json(receipt))


def read_receipt(store: Place, name: str, sizes: Mapping[str, int]) -> dict[str, Any] | None:
    """The receipt, if its files are there by a listing's `sizes`. A broken one is removed."""
    if name not in sizes or not (receipt := read_json(store, name)):
        return None
    files = receipt["files"].items()
    # A listing is no snapshot: it may have passed the files just before another run wrote them.
    if files <= sizes.items() or files <= sizes_under(store, name.rpartition("/")[0]).items():
        return receipt
    store.delete([name])
    return None


def sizes_under(store: Place, folder: str) -> dict[str, int]:
    return {file.name: file.size for file in store.files(folder)}
