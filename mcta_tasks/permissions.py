"""What holds listeners' data is closed to the machine's other users. The group keeps what the umask gives."""

import os
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

IN_A_HOME = ("store", "serving", "airflow", "demo")


def make_folder(path: Path) -> None:
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(mode=0o770, exist_ok=True)


def make_file(path: Path) -> None:
    """An empty file, unless there is one."""
    make_folder(path.parent)
    with suppress(FileExistsError):  # never opened if it exists: closing it would drop SQLite's locks
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o660))


def deny_others(*paths: Path) -> None:
    for path in paths:
        with suppress(OSError):  # it is not there, or only its owner may change it
            if (mode := stat.S_IMODE(path.stat().st_mode)) & stat.S_IRWXO:
                path.chmod(mode & ~stat.S_IRWXO)


def close_folder(folder: Path, ours: Collection[str]) -> None:
    """A folder that holds anything but `ours`, whatever their endings, is not for us to close."""
    with suppress(OSError):
        if all(path.name.partition(".")[0] in ours for path in folder.iterdir()):
            deny_others(folder)
