"""A running job reserves the folders that it uses, and pruning leaves those alone.

Each side writes its own notice before it looks for the other's, so at least one of them sees the other.
"""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from mcta_tasks.settings import Settings
from mcta_tasks.store import open_place
from mcta_tasks.store.checked import as_json, read_json
from mcta_tasks.store.keys import key_of

RESERVED, PRUNING = "reserved", "pruning"
# A job that died never releases its folders. Each step of a living one reserves them anew.
LASTS_SECONDS = 2 * 86_400


def reserve(settings: Settings, folders: list[str]) -> None:
    store = open_place(settings.store_url)
    store.write(_name(folders), as_json({"folders": folders}))
    with suppress(FileNotFoundError):
        store.read(PRUNING)
        with _lock(settings):  # wait for a pruning that began too early to see this reservation
            pass


def release(settings: Settings, folders: list[str]) -> None:
    open_place(settings.store_url).delete([_name(folders)])


@contextmanager
def reservations_closed(settings: Settings) -> Iterator[set[str]]:
    """The reserved folders. Until the block ends, no job starts to use another."""
    store, folders = open_place(settings.store_url), set[str]()
    with _lock(settings):
        store.write(PRUNING, b"")
        for file in store.files(RESERVED):
            if file.modified < time.time() - LASTS_SECONDS:
                store.delete([file.name])
            folders.update((read_json(store, file.name) or {}).get("folders", ()))
        yield folders
        store.delete([PRUNING])


def _lock(settings: Settings) -> AbstractContextManager[Any]:
    """The database's lock holds across machines, and ends with the process that took it."""
    from mcta_tasks.serving.database import Database, Lock

    return Database(settings.database_url).writing(Lock.ROWS)


def _name(folders: list[str]) -> str:
    return f"{RESERVED}/{key_of(folders)}.json"
