"""Erasing listeners and blocking tracks. Both show in the next query, and outlive every version."""

from collections.abc import Callable, Iterable
from uuid import uuid4

from mcta_tasks.serving.database import Database, Lock, query
from mcta_tasks.serving.versions import delete_lists

Forgotten = Callable[[set[str], list[str]], Iterable[str]]
"""Given digests and listeners' ids, the ids that have one of those digests. Only the caller has the key."""


def erase(db: Database, digests: Iterable[str], forgotten: Forgotten) -> int:
    """Record the digests, delete their listeners from every version, and say how many were found.

    It needs no plain id, so a call with all the digests in the store also repairs a restored database.
    It waits for a version that is being staged, and `stage` leaves these listeners out of later ones.
    """
    with db.writing(Lock.ROWS, purge=True) as connection:
        for digest in digests:
            query(connection, "INSERT INTO mcta_erasures VALUES (:d) ON CONFLICT DO NOTHING", d=digest)
        recorded = {digest for (digest,) in query(connection, "SELECT digest FROM mcta_erasures")}
        everyone = [user for (user,) in query(connection, "SELECT DISTINCT user_id FROM mcta_listeners")]
        erased = list(forgotten(recorded, everyone))
        delete = """DELETE FROM mcta_listeners WHERE user_id = :user
            AND version IN (SELECT version FROM mcta_versions) RETURNING first_list, last_list"""
        for user in erased:
            for first, last in query(connection, delete, user=user):
                delete_lists(connection, first, last)
        if erased:
            db.dialect.after_erasing(connection, "mcta_listeners")
    return len(erased)


def erasure_digests(db: Database) -> set[str]:
    return {digest for (digest,) in db.rows("SELECT digest FROM mcta_erasures")}


def block(db: Database, track_ids: Iterable[str]) -> list[str]:
    """Returns the tracks that were not blocked before."""
    return _change_blocks(db, "INSERT INTO mcta_blocked VALUES (:track) ON CONFLICT DO NOTHING", track_ids)


def unblock(db: Database, track_ids: Iterable[str]) -> list[str]:
    """Returns the tracks that were blocked."""
    return _change_blocks(db, "DELETE FROM mcta_blocked WHERE track_id = :track", track_ids)


def has_listener(db: Database, user_id: str) -> bool:
    anywhere = "version IN (SELECT version FROM mcta_versions) AND user_id = :user"
    return bool(db.rows(f"SELECT 1 FROM mcta_listeners WHERE {anywhere} LIMIT 1", user=user_id))


def is_known(db: Database, track_id: str) -> bool:
    return bool(db.rows("SELECT 1 FROM mcta_recordings WHERE track_id = :track LIMIT 1", track=track_id))


def _change_blocks(db: Database, change: str, track_ids: Iterable[str]) -> list[str]:
    with db.writing(Lock.POINTER) as connection:
        query(connection, "UPDATE mcta_pointer SET blocks = :stamp", stamp=uuid4().hex)
        return [track for track in track_ids if query(connection, f"{change} RETURNING 1", track=track)]
