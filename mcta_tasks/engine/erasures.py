"""The record of who was forgotten.

An erasure is a keyed hash of the id, kept in the store and in the database, so either can repair the other.
A stored folder's name starts with a mark of the erasures that it obeys. One with an older mark is deleted,
unless it was found to hold none of their rows.
The database is imported where it is used, since workers need only the store.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from hashlib import blake2b

import polars as pl

from mcta_tasks.errors import Unavailable
from mcta_tasks.permissions import IN_A_HOME, close_folder
from mcta_tasks.settings import Settings
from mcta_tasks.store import File, Place, open_place
from mcta_tasks.store.checked import as_json, read_json
from mcta_tasks.store.format import check_format
from mcta_tasks.store.keys import key_of

ERASURES = "erasures"
KEPT = f"{ERASURES}/kept.json"
DIGEST = re.compile(r"[0-9a-f]{32}-[0-9a-f]{32}")
MADE = re.compile(r"(?P<folder>(sources|steps/(?P<step>\w+))/(?P<mark>[0-9a-f]{8})-[0-9a-f]{24})/")


@dataclass(frozen=True)
class Erasures:
    digests: frozenset[str] = frozenset()
    kept: Mapping[str, str] = field(default_factory=dict)
    """For a folder's name under this mark, an earlier folder that serves in its place."""

    @property
    def key(self) -> str:
        return key_of(sorted(self.digests))[:8]

    def folder(self, under: str, key: str) -> str:
        return self.kept.get(name := f"{under}/{self.key}-{key}", name)

    def drop(self, frame: pl.DataFrame) -> pl.DataFrame:
        if not self.digests:
            return frame
        return frame.filter(
            ~pl.col("user_id").is_in(forgotten(self.digests, frame["user_id"].unique().to_list()))
        )


def forgotten(digests: set[str] | frozenset[str], user_ids: list[str]) -> list[str]:
    return [user for key in keys_in(digests) for user in user_ids if digest_of(key, user) in digests]


def load_erasures(settings: Settings) -> Erasures:
    """Those in the store, to which any that only the database has are added."""
    from mcta_tasks.serving.database import Database
    from mcta_tasks.serving.takedowns import erasure_digests

    store = open_place(settings.store_url)
    close_folder(settings.home, IN_A_HOME)
    check_format(store)
    return with_kept(store, record(store, erasure_digests(Database(settings.database_url))))


def stored_erasures(store: Place) -> Erasures:
    names = (file.name.removeprefix(f"{ERASURES}/") for file in store.files(ERASURES))
    return Erasures(frozenset(filter(DIGEST.fullmatch, names)))


def with_kept(store: Place, erasures: Erasures) -> Erasures:
    found = read_json(store, KEPT) if erasures.digests else None
    return replace(erasures, kept=found["kept"]) if found and found["mark"] == erasures.key else erasures


def keep(store: Place, erasures: Erasures) -> None:
    store.write(KEPT, as_json({"mark": erasures.key, "kept": erasures.kept}))


def stop_if_overtaken(store: Place, mark: str) -> None:
    """Call it after writing. Either `forget` then finds what was written, or this finds the erasure."""
    if stored_erasures(store).key != mark:
        sweep(store)
        raise Unavailable("A listener was forgotten while this run was under way. Run again.") from None


def made_files(store: Place) -> list[tuple[File, re.Match[str]]]:
    """The parsed logs and step outputs. Nothing else that lies in the store is ever deleted."""
    files = [*store.files("sources"), *store.files("steps")]
    return [(file, match) for file in files if (match := MADE.match(file.name))]


def sweep(store: Place) -> None:
    made = made_files(store)  # listed first, so that none has a mark newer than the one read next
    erasures = with_kept(store, stored_erasures(store))
    mark, kept = erasures.key, set(erasures.kept.values())
    store.delete(file.name for file, match in made if match["mark"] != mark and match["folder"] not in kept)


def record(store: Place, digests: set[str]) -> Erasures:
    stored = stored_erasures(store).digests
    for digest in digests - stored:
        store.write(f"{ERASURES}/{digest}", b"")
    return Erasures(stored | digests)


def keys_in(digests: Iterable[str]) -> set[str]:
    """There is one, unless the first two erasures were made at once."""
    return {digest.partition("-")[0] for digest in digests}


@lru_cache(maxsize=2**18)
def digest_of(key: str, user_id: str) -> str:
    return f"{key}-{blake2b(user_id.encode(errors='replace'), key=key.encode(), digest_size=16).hexdigest()}"
