"""All that is stored can be made again from the logs, so damage costs only time."""

from collections.abc import Callable
from contextlib import suppress

from mcta_tasks.engine.erasures import made_files
from mcta_tasks.errors import Damaged
from mcta_tasks.settings import Settings
from mcta_tasks.store import open_place
from mcta_tasks.store.checked import read_json, read_pieces


def repairing[T](settings: Settings, work: Callable[[], T]) -> T:
    """`work` must make whatever it lacks. If it meets a damaged file, all such are deleted first."""
    with suppress(Damaged):
        return work()
    store = open_place(settings.store_url)
    for file, match in made_files(store):
        with suppress(Damaged):
            if file.name.endswith(".parquet"):
                read_pieces(store, file.name)
            elif file.name.endswith(".pieces") and (receipt := read_json(store, f"{match[0]}receipt.json")):
                read_pieces(store, file.name, receipt["bounds"])
    return work()
