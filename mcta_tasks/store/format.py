"""The version of the store's layout."""

from mcta_tasks.errors import MctaError
from mcta_tasks.store.place import Place

FORMAT = 1
NAME = "format"
TOP_ENTRIES = (NAME, "sources", "steps", "runs", "reserved", "pruning", "erasures", "reports")


def check_format(store: Place) -> None:
    """Mark a new store, and refuse one that a newer release has written."""
    store.close_to_others(TOP_ENTRIES)
    try:
        found = store.read(NAME).strip()
    except FileNotFoundError:
        store.create(NAME, b"%d\n" % FORMAT)
        return
    if not found.isdigit():
        raise MctaError(f"{store.url(NAME)} is damaged. Delete it, or check store.url.")
    if int(found) > FORMAT:
        raise MctaError(
            f"{store.url('')} has format {int(found)}, and this release reads {FORMAT}. Upgrade mcta."
        )
