"""Named files in a folder or under an S3 prefix, behind one interface."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mcta_tasks.errors import MctaError
from mcta_tasks.store.folder import Folder
from mcta_tasks.store.place import File, Place

__all__ = ["File", "Place", "list_files", "on_disk", "open_place"]


def open_place(url: str, **s3_options: str) -> Place:
    if url.startswith("s3://"):
        from mcta_tasks.store.bucket import Bucket

        return Bucket(url, **s3_options)
    if "://" in url:
        raise MctaError(
            f"{url.partition('://')[0]}:// is not supported. Give a folder or s3://bucket/prefix."
        )
    return Folder(url)


def list_files(url: str) -> list[File]:
    """The one file at `url`, or every file under it, sorted by name."""
    place = open_place(url)
    files = [file] if (file := place.itself()) else place.files()
    if not files:
        raise MctaError(f"There is no file at or under {url}. Check the path.")
    return files


@contextmanager
def on_disk(file: File) -> Iterator[Path]:
    """The file itself, or a temporary copy if it is in a bucket."""
    if not file.url.startswith("s3://"):
        yield Path(file.url)
        return
    from mcta_tasks.store.bucket import Bucket

    with TemporaryDirectory(prefix="mcta-") as folder:
        copy = Path(folder, file.name.rpartition("/")[2])
        Bucket(file.url).download(copy)
        yield copy
