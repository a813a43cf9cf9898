import os
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mcta_tasks.errors import MctaError, Unavailable
from mcta_tasks.permissions import close_folder, deny_others, make_file
from mcta_tasks.store.place import File


class Folder:
    def __init__(self, path: str) -> None:
        self.root = Path(path).expanduser().absolute()

    def url(self, name: str) -> str:
        return str(self.root / name)

    def itself(self) -> File | None:
        return _describe(str(self.root), self.root.name) if self.root.is_file() else None

    def files(self, under: str = "") -> list[File]:
        found, walked = [], set()
        for folder, inner, names in os.walk(self.root / under, onerror=_refuse, followlinks=True):
            if (real := os.path.realpath(folder)) in walked:
                inner.clear()
                continue
            walked.add(real)
            inner.sort()
            below = os.path.relpath(folder, self.root)
            for name in names:  # as text, since pathlib takes several times as long as the disk
                with suppress(FileNotFoundError):  # another run renamed or pruned it
                    found.append(_describe(f"{folder}/{name}", f"{below}/{name}".removeprefix("./")))
        return sorted(found)

    def read(self, name: str, part: range | None = None) -> bytes:
        with (self.root / name).open("rb") as file:
            file.seek(part.start if part else 0)
            return file.read(len(part) if part else -1)

    def close_to_others(self, ours: Collection[str]) -> None:
        deny_others(*(self.root / name for name in ours))
        close_folder(self.root, ours)

    def write(self, name: str, data: bytes | memoryview) -> None:
        with self._aside(name, data) as draft:
            draft.replace(self.root / name)

    def create(self, name: str, data: bytes) -> bool:
        with self._aside(name, data) as draft, suppress(FileExistsError):
            os.link(draft, self.root / name)
            return True
        return False

    def delete(self, names: Iterable[str]) -> None:
        for path in (self.root / name for name in names):
            path.unlink(missing_ok=True)
            if path.parent.parent.parent.is_relative_to(self.root):  # other runs write in the top folders
                with suppress(OSError):  # not empty yet
                    path.parent.rmdir()

    @contextmanager
    def _aside(self, name: str, data: bytes | memoryview) -> Iterator[Path]:
        draft = self.root / f"{name}.{uuid.uuid4().hex}.draft"
        try:
            make_file(draft)
            try:
                draft.write_bytes(data)
                yield draft
            finally:
                draft.unlink(missing_ok=True)
        except OSError as error:
            raise Unavailable(f"Cannot write to the store in {self.root}: {error.strerror}.") from error


def _describe(path: str, name: str) -> File:
    status = os.stat(path)  # noqa: PTH116
    # A copy can keep the old time of modification, but not the old time of change.
    stamp = f"{status.st_mtime_ns}-{status.st_ctime_ns}"
    return File(name, path, status.st_size, stamp, status.st_mtime)


def _refuse(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise MctaError(f"Cannot list {error.filename}: {error.strerror}.")
