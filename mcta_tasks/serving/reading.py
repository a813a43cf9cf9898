"""Reads listeners' lists, one query each, so that every answer shows what was last committed."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple

from mcta_tasks.errors import MctaError
from mcta_tasks.serving.connection import OpenConnection
from mcta_tasks.serving.database import FORMAT, Database, NothingPublished
from mcta_tasks.serving.snapshot import Item, Snapshot

LIST_NAME = re.compile(r"for_you|discover|mix_[1-9][0-9]?")
TRENDING = "This listener has no lists of their own, so this is the trending list."
ALL_PLAYED = "This list is empty because every track in the logs is one that this listener has played."
NONE_LEFT = "This list is empty because every track that could be in it is blocked, rejected or unavailable."

# The version served on the day, or the current one. The last column is null for an unknown listener, and one
# byte if they have no such list.
LOOKUP = """SELECT (SELECT format FROM mcta_database), v.version, v.as_of, v.made_at, p.blocks, (
        SELECT coalesce((SELECT items FROM mcta_lists l WHERE {theirs} AND l.list = r.list), '?')
        FROM mcta_listeners u WHERE u.version = v.version AND u.user_id = r.user_id)
    FROM mcta_pointer p CROSS JOIN {requests} r LEFT JOIN mcta_versions v ON v.version = CASE
        WHEN r.day IS NULL THEN p.version
        ELSE (SELECT version FROM mcta_versions WHERE as_of = r.day AND state = 'published'
            ORDER BY published_turn DESC LIMIT 1) END
    ORDER BY r.place"""
LISTS = """SELECT l.list, l.items, t.name, t.size, t.share, t.age, t.fade
    FROM mcta_listeners u JOIN mcta_lists l ON {theirs} LEFT JOIN mcta_tastes t ON t.id = l.id
    WHERE u.version = :version AND u.user_id = :user
    ORDER BY l.list <> 'for_you', l.list <> 'discover', length(l.list), l.list"""


class NotFound(MctaError):
    """No such list, date, artist or track."""


class ListRequest(NamedTuple):
    user_id: str
    list: str = "for_you"
    as_of: date | None = None
    n: int = 10


@dataclass
class Listing:
    as_of: date
    version: int
    list: str
    fallback: bool
    """Whether these are the trending tracks, for want of anything personal."""
    note: str | None
    """Why the list is the trending one, or empty."""
    items: Sequence[Item]


@dataclass
class Taste:
    """What is left of it `d` days after the listener's last play is exp(-fade * (age + d))."""

    name: str
    size: int
    share: float
    age: float
    fade: float


@dataclass
class OwnList:
    list: str
    taste: Taste | None
    note: str | None
    items: Sequence[Item]


class Reader:
    """One connection, and what it has learnt of the last few versions. Threads may share it."""

    def __init__(self, db: Database) -> None:
        self.db, self.connection = db, OpenConnection(db)
        self._lookup = LOOKUP.format(theirs=db.dialect.THEIR_LISTS, requests=db.dialect.REQUESTS)
        self._cached_snapshot = lru_cache(maxsize=4)(self._new_snapshot)

    def close(self) -> None:
        self.connection.close()

    def snapshot(self, as_of: date | None = None) -> Snapshot:
        return self._snapshot(self.look_up([ListRequest("", as_of=as_of)])[0], as_of)

    def recommend(self, request: ListRequest) -> Listing:
        return self.listing(request, self.look_up([request])[0])

    def look_up(self, requests: Sequence[ListRequest]) -> list[Any]:
        """A row for `listing` for each request, in one round trip."""
        asked = [(user, name, as_of and str(as_of)) for user, name, as_of, *_ in requests]
        return self.connection.rows(self._lookup, requests=json.dumps(asked, ensure_ascii=False))

    def listing(self, request: ListRequest, row: Sequence[Any]) -> Listing:
        snapshot, packed = self._snapshot(row, request.as_of), row[-1]
        if packed is None:
            if not LIST_NAME.fullmatch(request.list):
                raise NotFound(
                    f"There is no list {request.list!r}. Choose from: for_you, discover, mix_1, mix_2…"
                )
            return Listing(
                snapshot.as_of, snapshot.version, request.list, True, TRENDING, snapshot.trending(request.n)
            )
        if len(packed) == 1:
            names = ", ".join(own.list for own in self.lists_of(request.user_id, snapshot, n=1))
            raise NotFound(f"This listener has no list {request.list!r}. Choose from: {names}.")
        items = snapshot.items(packed, request.n)
        note = None if items else _why_empty(request.list, packed)
        return Listing(snapshot.as_of, snapshot.version, request.list, False, note, items)

    def lists_of(self, user_id: str, snapshot: Snapshot, n: int) -> list[OwnList]:
        """`for_you`, `discover` and the mixes in order; nothing for an unknown listener."""
        lists = []
        for name, packed, *taste in snapshot.rows(
            LISTS.format(theirs=self.db.dialect.THEIR_LISTS), user=user_id
        ):
            items = snapshot.items(packed, n)
            note = None if items else _why_empty(name, packed)
            lists.append(OwnList(name, None if taste[1] is None else Taste(*taste), note, items))
        return lists

    def listeners_like(self, start: str, snapshot: Snapshot, n: int = 8) -> list[str]:
        following = """SELECT user_id FROM mcta_listeners WHERE version = :version AND user_id >= :start
            ORDER BY user_id LIMIT :n"""
        rows = snapshot.rows(following, start=start, n=n)
        return [user for (user,) in rows if user.startswith(start)]

    def _snapshot(self, row: Sequence[Any], as_of: date | None) -> Snapshot:
        if row[0] > FORMAT:
            self.db.format()  # which refuses it
        if row[1] is not None:
            return self._cached_snapshot(*row[1:5])
        if as_of:
            raise NotFound(f"No lists are published as of {as_of}. See the dates with: mcta versions")
        raise NothingPublished

    def _new_snapshot(self, version: int, as_of: date | str, made_at: str, _blocks: str) -> Snapshot:
        return Snapshot(self.connection, version, date.fromisoformat(str(as_of)), made_at)


def _why_empty(name: str, packed: bytes) -> str:
    return ALL_PLAYED if name == "discover" and not packed else NONE_LEFT
