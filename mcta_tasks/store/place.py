from collections.abc import Collection, Iterable
from dataclasses import dataclass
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


class Place(Protocol):
    """A write is all or nothing. A missing name reads as `FileNotFoundError`, an outage as `Unavailable`."""

    def url(self, name: str) -> str: ...

    def itself(self) -> File | None:
        """The file that this place's own address names, if it names one."""

    def files(self, under: str = "") -> list[File]:
        """Every file in the folder `under`, at any depth, sorted by name."""

    def read(self, name: str, part: range | None = None) -> bytes:
        """All of a file, or these of its bytes."""

    def close_to_others(self, ours: Collection[str]) -> None:
        """Deny the machine's other users these top entries, and the place itself if it has no others."""

    def write(self, name: str, data: bytes | memoryview) -> None: ...

    def create(self, name: str, data: bytes) -> bool:
        """Write unless the name exists, and say whether this call wrote it: the first writer wins."""

    def delete(self, names: Iterable[str]) -> None: ...
