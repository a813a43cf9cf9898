"""Reads listeners' lists, one query each, so that every answer shows what was last committed."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple

from mcta_tasks.errors import MctaError
from mcta_tasks.serving.catalogue import Catalogue, Item
from mcta_tasks.serving.database import FORMAT, Database, NothingPublished
from mcta_tasks.serving.line import Line

LIST_NAME = re.compile(r"for_you|discover|mix_[1-9][0-9]?")
TRENDING = "This listener has no lists of their own, so this is the trending list."
ALL_PLAYED = "This list is empty because every track in the logs is one that this listener has played."
NONE_LEFT = "This list is empty because every track that could be in it is blocked, rejected or unavailable."

# The version that is served on `ask.day`, or the current one if that is null.
SERVED = """v.version = CASE WHEN ask.day IS NULL THEN p.version ELSE (
    SELECT version FROM mcta_versions WHERE as_of = ask.day AND state = 'published'
    ORDER BY published_turn DESC LIMIT 1) END"""
STATE = "(SELECT format FROM mcta_database), v.version, v.as_of, v.made_at, p.blocks"
# The last column is null for an unknown listener, and one byte if they have no such list.
LOOKUP = f"""SELECT {STATE}, (
        SELECT coalesce((SELECT items FROM mcta_lists l WHERE {{theirs}} AND l.list = ask.list), '?')
        FROM mcta_listeners u WHERE u.version = v.version AND u.user_id = ask.user_id)
    FROM mcta_pointer p CROSS JOIN {{asks}} ask LEFT JOIN mcta_versions v ON {SERVED}"""
ONE_ASK = "(SELECT :user AS user_id, :list AS list, :day AS day)"
MANY_ASKS = """(SELECT place, a ->> 0 AS user_id, a ->> 1 AS list, CAST(a ->> 2 AS date) AS day
    FROM jsonb_array_elements(CAST(:asks AS jsonb)) WITH ORDINALITY given (a, place))"""
LISTS = """SELECT l.list, l.items, t.name, t.size, t.share, t.age, t.fade
    FROM mcta_listeners u JOIN mcta_lists l ON {theirs} LEFT JOIN mcta_tastes t ON t.id = l.id
    WHERE u.version = :version AND u.user_id = :user
    ORDER BY l.list <> 'for_you', l.list <> 'discover', length(l.list), l.list"""


class NotFound(MctaError):
    """No such list, date, artist or track."""


class Ask(NamedTuple):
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
        self.db, self.line = db, Line(db)
        self._lookup = LOOKUP.format(theirs=db.their_lists, asks=ONE_ASK if db.file else MANY_ASKS)
        self._cached_catalogue = lru_cache(maxsize=4)(self._new_catalogue)

    def close(self) -> None:
        self.line.close()

    def catalogue(self, as_of: date | None = None) -> Catalogue:
        ask = "(SELECT :day AS day)" if self.db.file else "(SELECT CAST(:day AS date) AS day)"
        sql = f"SELECT {STATE} FROM mcta_pointer p CROSS JOIN {ask} ask LEFT JOIN mcta_versions v ON {SERVED}"
        return self._catalogue(self.line.rows(sql, day=as_of and str(as_of))[0], as_of)

    def recommend(self, ask: Ask) -> Listing:
        return self.listing(ask, self.look_up([ask])[0])

    def look_up(self, asks: Sequence[Ask]) -> list[Any]:
        """A row for `listing` for each ask. PostgreSQL answers them all in one round trip."""
        if self.db.file:
            return [
                self.line.rows(self._lookup, user=user, list=name, day=as_of and str(as_of))[0]
                for user, name, as_of, _ in asks
            ]
        return self.line.rows(f"{self._lookup} ORDER BY place", asks=json.dumps(asks, default=str))

    def listing(self, ask: Ask, row: Sequence[Any]) -> Listing:
        catalogue, packed = self._catalogue(row, ask.as_of), row[-1]
        if packed is None:
            if not LIST_NAME.fullmatch(ask.list):
                raise NotFound(
                    f"There is no list {ask.list!r}. Choose from: for_you, discover, mix_1, mix_2…"
                )
            return Listing(
                catalogue.as_of, catalogue.version, ask.list, True, TRENDING, catalogue.trending(ask.n)
            )
        if len(packed) == 1:
            names = ", ".join(own.list for own in self.lists_of(ask.user_id, catalogue, n=1))
            raise NotFound(f"This listener has no list {ask.list!r}. Choose from: {names}.")
        items = catalogue.items(packed, ask.n)
        note = None if items else _why_empty(ask.list, packed)
        return Listing(catalogue.as_of, catalogue.version, ask.list, False, note, items)

    def lists_of(self, user_id: str, catalogue: Catalogue, n: int) -> list[OwnList]:
        """`for_you`, `discover` and the mixes in order; nothing for an unknown listener."""
        lists = []
        for name, packed, *taste in catalogue.rows(LISTS.format(theirs=self.db.their_lists), user=user_id):
            items = catalogue.items(packed, n)
            note = None if items else _why_empty(name, packed)
            lists.append(OwnList(name, None if taste[1] is None else Taste(*taste), note, items))
        return lists

    def listeners_like(self, start: str, catalogue: Catalogue, n: int = 8) -> list[str]:
        following = """SELECT user_id FROM mcta_listeners WHERE version = :version AND user_id >= :start
            ORDER BY user_id LIMIT :n"""
        rows = catalogue.rows(following, start=start, n=n)
        return [user for (user,) in rows if user.startswith(start)]

    def _catalogue(self, row: Sequence[Any], as_of: date | None) -> Catalogue:
        if row[0] != FORMAT:
            self.db.check_format(row[0])
        if row[1] is not None:
            return self._cached_catalogue(*row[1:5])
        if as_of:
            raise NotFound(f"No lists are published as of {as_of}. See the dates with: mcta versions")
        raise NothingPublished

    def _new_catalogue(self, version: int, as_of: date | str, made_at: str, _blocks: str) -> Catalogue:
        return Catalogue(self.line, version, date.fromisoformat(str(as_of)), made_at)


def _why_empty(name: str, packed: bytes) -> str:
    return ALL_PLAYED if name == "discover" and not packed else NONE_LEFT
