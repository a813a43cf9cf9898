from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol


@dataclass(frozen=True, order=True)
class File:
    name: str
    """Its path below the place that was listed, with `/` between the parts."""
    url: str
    size: int
    stamp: str
    """Changes whenever the content does."""
    modified: float

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """The file itself, or a temporary copy if it is in a bucket."""
        if not self.url.startswith("s3://"):
            yield Path(self.url)
            return
        from mcta_tasks.store.bucket import Bucket

        with TemporaryDirectory(prefix="mcta-") as folder:
            copy = Path(folder, self.name.rpartition("/")[2])
            Bucket(self.url).download(copy)
            yield copy


class Place(Protocol):
    """A write is all or nothing. A missing name reads as `FileNotFoundError`, an outage as `Unavailable`."""

    def url(self, name: str) -> str: ...

    def itself(self) -> File | None:
        """The file that this place's own address names, if it names one."""

    def files(self, under: str = "") -> list[File]:
        """Every file in the folder `under`, at any depth, sorted by name."""

    def read(self, name: str) -> bytes: ...

    def view(self, name: str) -> bytes | Path:
        """The content, or where it lies on this machine, which Polars reads without a copy."""

    def scan_options(self) -> dict[str, str] | None:
        """The `storage_options` with which Polars can read a `url` by itself."""

    def write(self, name: str, data: bytes | memoryview) -> None: ...

    def create(self, name: str, data: bytes) -> bool:
        """Write unless the name exists, and say whether this call wrote it: the first writer wins."""

    def delete(self, names: Iterable[str]) -> None: ...
