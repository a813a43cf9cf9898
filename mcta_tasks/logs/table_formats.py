"""Delta Lake and Iceberg tables, whose folders also hold the files of rows that were deleted.

Their own libraries say which files are current. They read local copies of the metadata, so S3 is reached
in one way only, and a table may have been moved.
"""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

from mcta_tasks.errors import MctaError, Unavailable
from mcta_tasks.store import File, on_disk

Files = Mapping[str, File]
"""By their names within a table."""

ICEBERG_VERSION = re.compile(r"metadata/v?(\d+)[^/]*\.metadata\.json")
SIGN = re.compile(
    r"(|.*?/)(?:(?P<delta>_delta_log/)|(?P<hudi>\.hoodie/)|(?P<iceberg>metadata/[^/]*\.metadata\.json))"
)


class _Untrue(Exception):
    """Why a table's files do not give its rows."""


def current_files(files: list[File], excluded: Callable[[File], bool] = lambda _: False) -> list[File]:
    """The files, less all of a table's that do not hold its current rows."""
    signs = {(sign[1], str(sign.lastgroup)) for file in files if (sign := SIGN.match(file.name))}
    for folder, kind in sorted(signs):  # a Delta table that also has Iceberg's metadata is read as Delta
        own = {file.name.removeprefix(folder): file for file in files if file.name.startswith(folder)}
        if any(map(SIGN.match, own)) and not all(map(excluded, own.values())):
            stale = set(own.values()) - {own[name] for name in _current(kind, own)}
            files = [file for file in files if file not in stale]
    return files


def _current(kind: str, files: Files) -> list[str]:
    title, read = FORMATS[kind]
    name, file = next(iter(files.items()))
    table = f"{file.url.removesuffix(name)} is {title} table"
    try:
        with TemporaryDirectory(prefix="mcta-") as folder:
            names = read(files, Path(folder))
    except MctaError:
        raise
    except ImportError:
        raise MctaError(f"{table}. To read it, install the extra: pip install 'mcta[{kind}]'.") from None
    except _Untrue as error:
        raise MctaError(f"{table}, and {error}") from None
    except Exception as error:  # the libraries' own words may quote the table's values
        raise MctaError(f"{table} whose metadata cannot be read ({type(error).__name__}).") from None
    if lost := [name for name in names if name not in files]:
        raise Unavailable(f"{table}, but {len(lost):,} of its files are not in its folder. Copy it whole.")
    return names


def _copy(files: Files, name: str, folder: Path) -> Path:
    (copy := folder / name).parent.mkdir(parents=True, exist_ok=True)
    with on_disk(files[name]) as path:
        copy.write_bytes(path.read_bytes())
    return copy


def _delta(files: Files, folder: Path) -> list[str]:
    from deltalake import DeltaTable

    since = 0
    if (pointer := "_delta_log/_last_checkpoint") in files:
        since = json.loads(_copy(files, pointer, folder).read_bytes())["version"]
    for name in files:
        if (part := re.fullmatch(r"_delta_log/(?:(\d{20})\.|_sidecars/)[^/]*", name)) and (
            int(part[1] or since) >= since
        ):
            _copy(files, name, folder)
    table = DeltaTable(folder)
    metadata, added = table.metadata(), table.get_add_actions(flatten=True)
    if metadata.configuration.get("delta.columnMapping.mode", "none") != "none":
        raise _Untrue("its column mapping hides its columns' names. Export it as Parquet.")
    if "deletionVectors" in (table.protocol().reader_features or ()) and _has_deletion_vectors(table):
        raise _Untrue("it has deletion vectors. Apply them with REORG TABLE … APPLY (PURGE).")
    names = [unquote(path) for path in added["path"].to_pylist()] if added.num_rows else []
    if any(f"{column}=" not in unquote(name) for column in metadata.partition_columns for name in names):
        raise _Untrue("its folders do not name its partitions. Export it as Parquet.")
    return names


def _has_deletion_vectors(table: Any) -> bool:
    from deltalake.exceptions import DeltaError

    try:
        return bool(table.deletion_vectors().read_all().num_rows)
    except DeltaError, OSError:  # it looked for a vector's own file, which was not copied
        return True


def _iceberg(files: Files, folder: Path) -> list[str]:
    from pyiceberg.io.pyarrow import PyArrowFileIO
    from pyiceberg.manifest import DataFileContent
    from pyiceberg.schema import index_name_by_id
    from pyiceberg.serializers import FromInputFile

    versions = {name: int(found[1]) for name in files if (found := ICEBERG_VERSION.fullmatch(name))}
    newest, *rivals = [name for name, version in versions.items() if version == max(versions.values())]
    if rivals:
        raise _Untrue(
            f"only its catalogue knows whether {newest} or {rivals[0]} is current. Remove the other."
        )
    metadata = FromInputFile.table_metadata(PyArrowFileIO().new_input(str(_copy(files, newest, folder))))

    def within(location: str) -> str:
        return location.removeprefix(metadata.location.rstrip("/") + "/")

    class Copies(PyArrowFileIO):
        def new_input(self, location: str) -> Any:
            return super().new_input(str(_copy(files, within(location), folder)))

    names = index_name_by_id(metadata.schema())
    if any(names.get(n, old) != old for s in metadata.schemas for n, old in index_name_by_id(s).items()):
        raise _Untrue("a column was renamed, so its files disagree. Export it as Parquet.")
    snapshot, io = metadata.current_snapshot(), Copies()
    manifests = snapshot.manifests(io) if snapshot else []
    parts = [entry.data_file for manifest in manifests for entry in manifest.fetch_manifest_entry(io)]
    if any(part.content != DataFileContent.DATA for part in parts):
        raise _Untrue("it has delete files or deletion vectors. Apply them by compacting the table.")
    return [within(part.file_path) for part in parts]


def _hudi(files: Files, folder: Path) -> list[str]:
    raise _Untrue("mcta cannot tell which of its rows are current. Export it as Parquet.")


FORMATS = {"delta": ("a Delta Lake", _delta), "iceberg": ("an Iceberg", _iceberg), "hudi": ("a Hudi", _hudi)}
