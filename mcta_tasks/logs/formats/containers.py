"""Zip, gzip and zstd, opened as streams so that no more is unpacked than the limit allows."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

from mcta_tasks.logs.formats import limits
from mcta_tasks.logs.formats.cells import Unreadable

Opener = Callable[[], IO[bytes]]
ZIP = (b"PK\x03\x04", b"PK\x05\x06")
CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}


@dataclass
class Allowance:
    """The bytes that a file, with all its members, may still unpack to."""

    left: int

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise Unreadable("it unpacks to over 200 times its size or over 16 GB. Unpack it, or split it.")


class _Metered(io.RawIOBase):
    def __init__(self, stream: IO[bytes], allowance: Allowance) -> None:
        self.stream, self.allowance = stream, allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.stream.read(len(buffer))
        self.allowance.spend(len(data))
        buffer[: len(data)] = data
        return len(data)


def unpacked(stream: Any, allowance: Allowance) -> Any:
    """The content of a stream that may be compressed. Both can `peek`."""
    for magic, codec in CODECS.items():
        if stream.peek(4).startswith(magic):
            import pyarrow

            return io.BufferedReader(_Metered(pyarrow.CompressedInputStream(stream, codec), allowance))
    return stream


def zip_members(stream: IO[bytes], allowance: Allowance) -> Iterator[tuple[str, Opener]]:
    with zipfile.ZipFile(stream) as archive:
        members = sorted((m for m in archive.infolist() if not m.is_dir()), key=lambda m: m.filename)
        if {"[Content_Types].xml", "mimetype"} & {member.filename for member in members}:
            raise Unreadable("it is a workbook or a document. Save it as CSV.")
        if any(re.search(r"_delta_log/|\.hoodie/|\.metadata\.json$", member.filename) for member in members):
            raise Unreadable("it holds a Delta Lake, Iceberg or Hudi table. Unpack it.")
        if len(members) > limits.ZIP_MEMBERS:
            raise Unreadable(f"it holds over {limits.ZIP_MEMBERS:,} files. Unpack it.")
        if any(member.flag_bits & 1 for member in members):
            raise Unreadable("it needs a password. Unpack it.")
        allowance.spend(sum(member.file_size for member in members))
        yield from ((member.filename, partial(archive.open, member)) for member in members)
