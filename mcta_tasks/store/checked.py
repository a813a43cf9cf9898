"""Files that carry their own checksum. A damaged one is deleted, so that it is made again."""

import io
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import polars as pl
from xxhash import xxh3_64

from mcta_tasks.errors import Damaged
from mcta_tasks.store.place import Place

# The digits follow the last mark in the file: in Parquet's footer or JSON's last field, or after Arrow.
MARK, DIGITS, NEAR_THE_END = b"xxh3:", 16, 2**16
BLANK = {"checksum": MARK.decode() + "0" * DIGITS}


def as_parquet(frame: pl.DataFrame) -> memoryview:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="lz4", statistics=False, metadata=BLANK)
    return _signed(buffer.getbuffer())


def as_arrow(frame: pl.DataFrame) -> memoryview:
    """One record batch, without its schema. It takes no time to decode."""
    import pyarrow as pa

    table = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
    batch = pa.record_batch([column.combine_chunks() for column in table.columns], schema=table.schema)
    # Arrow wants whatever lies next to start on a multiple of eight.
    return _signed(memoryview(bytearray(batch.serialize()) + BLANK["checksum"].rjust(24).encode()))


def from_arrow(pieces: Iterable[bytes], like: pl.DataFrame) -> pl.DataFrame:
    import pyarrow as pa

    schema = like.to_arrow(compat_level=pl.CompatLevel.oldest()).schema
    batches = [pa.ipc.read_record_batch(pa.py_buffer(piece), schema) for piece in pieces]
    return pl.DataFrame(pa.Table.from_batches(batches, schema))


def as_json(record: Mapping[str, Any]) -> bytes:
    return bytes(_signed(memoryview(bytearray(json.dumps({**record, **BLANK}, default=str).encode()))))


def read_frame(store: Place, name: str, columns: list[str] | None = None) -> pl.DataFrame:
    return pl.read_parquet(read_pieces(store, name)[0], columns=columns)


def read_json(store: Place, name: str) -> dict[str, Any] | None:
    """None if it is missing or damaged."""
    with suppress(Damaged):
        return {
            key: value for key, value in json.loads(read_pieces(store, name)[0]).items() if key not in BLANK
        }
    return None


def read_pieces(store: Place, name: str, bounds: Sequence[int] = ()) -> list[bytes]:
    """A file, or the files that lie end to end in it between these offsets."""
    try:
        data = store.read(name, range(bounds[0], bounds[-1]) if bounds else None)
    except FileNotFoundError:
        raise Damaged(f"{store.url(name)} has gone from the store. Run again to make it anew.") from None
    pieces = [data[a - bounds[0] : b - bounds[0]] for a, b in zip(bounds, bounds[1:], strict=False)] or [data]
    for piece in pieces:
        at = piece.rfind(MARK) + len(MARK)
        if piece[at : at + DIGITS] != _checksum(memoryview(piece), at):
            store.delete([name])
            raise Damaged(f"{store.url(name)} was damaged. Run again to make it anew.")
    return pieces


def _signed(data: memoryview) -> memoryview:
    end = bytes(data[-NEAR_THE_END:])
    at = len(data) - len(end) + end.rfind(MARK) + len(MARK)
    data[at : at + DIGITS] = _checksum(data, at)
    return data


def _checksum(data: memoryview, at: int) -> bytes:
    checksum = xxh3_64(data[:at])
    checksum.update(data[at + DIGITS :])
    return checksum.hexdigest().encode()
