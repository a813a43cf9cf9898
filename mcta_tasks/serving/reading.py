"""Reads listeners' lists, one query each, so that every answer shows what was last committed."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from mcta_tasks.errors import MctaError
from mcta_tasks.serving import widening
from mcta_tasks.serving.choosing import ANYONE, Audience, Item, Pick, choose, items_of, picks_in
from mcta_tasks.serving.connection import OpenConnection
from mcta_tasks.serving.database import Database, NothingPublished
from mcta_tasks.serving.items import ITEM, MAX_ITEMS, codes_in
from mcta_tasks.serving.snapshot import Snapshot
from mcta_tasks.spacing import SPAN

NAMES = ("for_you", "discover", "new_artists", "new_releases")
LIST_NAME = re.compile(f"{'|'.join(NAMES)}|mix_[1-9][0-9]?")
TRENDING = "This listener has no lists of their own, so this is the trending list."
ALL_PLAYED = "This list is empty because every track in the logs is one that this listener has played."
NOTHING_NEW = "This list is empty because there is nothing new by artists whom this listener might like."
NONE_LEFT = "This list is empty because every track that could be in it is blocked, rejected or unavailable."

# The version served on the day, or the current one, and then what is asked about the listener.
LOOKUP = """SELECT (SELECT format FROM mcta_database), v.version, v.as_of, v.made_at, p.blocks, {columns}
    FROM mcta_pointer p CROSS JOIN {requests} r LEFT JOIN mcta_versions v ON v.version = CASE
        WHEN r.day IS NULL THEN p.version
        ELSE (SELECT version FROM mcta_versions WHERE as_of = r.day AND state = 'published'
            ORDER BY published_turn DESC LIMIT 1) END
    ORDER BY r.place"""
OF_LISTENER = "(SELECT {} FROM mcta_listeners u WHERE u.version = v.version AND u.user_id = r.user_id)"
ITEMS = "coalesce((SELECT items FROM mcta_lists l WHERE {} AND l.list = r.list), '?')"
OF_PROFILE = "(SELECT {} FROM mcta_profiles WHERE id = u.first_list)"
LISTS = """SELECT l.list, l.items, t.key, t.name, t.size, t.share, t.age, t.fade
    FROM mcta_listeners u JOIN mcta_lists l ON {theirs} LEFT JOIN mcta_mixes t ON t.id = l.id
    WHERE u.version = :version AND u.user_id = :user
    ORDER BY l.list <> 'for_you', l.list <> 'discover',
        substr(l.list, 1, 4) = 'mix_', length(l.list), l.list"""
PROFILE = """SELECT barred, shunned, heard FROM mcta_listeners u JOIN mcta_profiles p ON p.id = u.first_list
    WHERE u.version = :version AND u.user_id = :user"""


class NotFound(MctaError):
    """No such list, date, artist or track."""


class ListRequest(NamedTuple):
    user_id: str
    list: str = "for_you"
    as_of: date | None = None
    n: int = 10
    audience: Audience = ANYONE
    exclude: Sequence[str] = ()
    """Ids of tracks to leave out, with their other versions."""
    arm: str | None = None
    """Whose rules apply. The reader fills it in."""


class Profile(NamedTuple):
    """A listener's packed songs."""

    barred: bytes
    shunned: bytes
    """One by each artist whom they shun."""
    heard: bytes
    """The latest first."""

    def shunned_artists(self, snapshot: Snapshot) -> set[str | None]:
        snapshot.learn_songs(codes := codes_in(self.shunned))
        return {snapshot.recordings[code].performer for code in codes}


class Found(NamedTuple):
    """What the database has for a request."""

    format: int
    version: int | None
    as_of: Any
    made_at: str
    blocks: str
    items: bytes | None
    """Null for an unknown listener, and one byte if they have no such list."""
    arm: str | None = None
    barred: bytes | None = None
    shunned: bytes | None = None
    heard: bytes | None = None

    @property
    def profile(self) -> Profile:
        return Profile(self.barred or b"", self.shunned or b"", self.heard or b"")


@dataclass
class Listing:
    as_of: date
    version: int
    list: str
    fallback: bool
    """Whether trending tracks are among these, for want of anything personal."""
    note: str | None
    """Why the list is the trending one, or empty."""
    items: Sequence[Item]
    arm: str | None = None
    """The listener's, while an experiment runs."""


@dataclass
class Taste:
    """What is left of it `d` days after the as-of date is exp(-fade * (age + d))."""

    name: str
    size: int
    share: float
    age: float
    fade: float


@dataclass
class OwnList:
    list: str
    id: str
    """A mix keeps it for as long as the same artist anchors it, whatever its number."""
    taste: Taste | None
    note: str | None
    items: Sequence[Item]


class Reader:
    """One connection, and what it has learnt of the last few versions. Threads may share it."""

    def __init__(self, db: Database) -> None:
        self.db, self.connection = db, OpenConnection(db)
        self._lookup, self._old_lookup = self._lookup_of("u.arm"), self._lookup_of()
        self._deep_lookup = self._lookup_of("u.arm", *map(OF_PROFILE.format, Profile._fields))
        self._cached_snapshot = lru_cache(maxsize=4)(self._new_snapshot)

    def close(self) -> None:
        self.connection.close()

    def snapshot(self, as_of: date | None = None) -> Snapshot:
        return self.snapshot_in(self.look_up([ListRequest("", as_of=as_of)])[0], as_of)

    def recommend(self, request: ListRequest) -> Listing:
        return self.listing(request, self.look_up([request])[0])

    def look_up(self, requests: Sequence[ListRequest], profiles: bool = False) -> list[Found]:
        """All in one round trip."""
        asked = json.dumps(
            [(user, name, as_of and str(as_of)) for user, name, as_of, *_ in requests], ensure_ascii=False
        )
        lookup = self._deep_lookup if profiles else self._lookup
        found = [Found(*row) for row in self.connection.rows(lookup, self._old_lookup, requests=asked)]
        if found[0].format == self.connection.format:
            return found
        self.connection.close()  # it was migrated meanwhile
        return self.look_up(requests, profiles)

    def listing(self, request: ListRequest, found: Found) -> Listing:
        snapshot, packed, name = self.snapshot_in(found, request.as_of), found.items, request.list
        if packed is None:
            if not LIST_NAME.fullmatch(name):
                raise NotFound(f"There is no list {name!r}. Choose from: {', '.join(NAMES)}, mix_1, mix_2…")
            items = items_of(
                picks_for(
                    snapshot, request._replace(n=min(request.n, snapshot.rules["length"])), snapshot.trending
                )
            )
            return Listing(snapshot.as_of, snapshot.version, name, True, TRENDING, items)
        if len(packed) == 1 and name not in NAMES:
            names = ", ".join(own.list for own in self.lists_of(request._replace(n=1), snapshot))
            raise NotFound(f"This listener has no list {name!r}. Choose from: {names}.")
        own = _own_list(
            snapshot,
            request._replace(arm=found.arm) if found.arm else request,
            b"" if len(packed) == 1 else packed,
        )
        return Listing(snapshot.as_of, snapshot.version, name, False, own.note, own.items, found.arm)

    def lists_of(self, request: ListRequest, snapshot: Snapshot, starting: str = "") -> list[OwnList]:
        """A listener's lists in order, or those whose names start so; nothing for an unknown listener."""
        rows = snapshot.rows(LISTS.format(theirs=self.db.dialect.THEIR_LISTS), user=request.user_id)
        return [
            _own_list(
                snapshot,
                request._replace(list=name),
                packed,
                key,
                None if taste[1] is None else Taste(*taste),
            )
            for name, packed, key, *taste in rows
            if name.startswith(starting)
        ]

    def listeners_like(self, start: str, snapshot: Snapshot, n: int = 8) -> list[str]:
        following = """SELECT user_id FROM mcta_listeners WHERE version = :version AND user_id >= :start
            ORDER BY user_id LIMIT :n"""
        rows = snapshot.rows(following, start=start, n=n)
        return [user for (user,) in rows if user.startswith(start)]

    def snapshot_in(self, found: Found, as_of: date | None = None) -> Snapshot:
        if found.version is not None:
            return self._cached_snapshot(*found[:5], time.time() // 86_400)
        if as_of:
            raise NotFound(f"No lists are published as of {as_of}. See the dates with: mcta versions")
        raise NothingPublished

    def _lookup_of(self, *more: str) -> str:
        dialect = self.db.dialect
        columns = map(OF_LISTENER.format, [ITEMS.format(dialect.THEIR_LISTS), *more])
        return LOOKUP.format(columns=", ".join(columns), requests=dialect.REQUESTS)

    def _new_snapshot(
        self, format: int, version: int, as_of: Any, made_at: str, _blocks: str, day: float
    ) -> Snapshot:
        return Snapshot(self.connection, format, version, as_of, made_at, date(1970, 1, 1) + timedelta(day))


def picks_for(snapshot: Snapshot, request: ListRequest, packed: bytes) -> list[Pick]:
    """A stored list as the view has it or, for an audience or with tracks left out, spaced anew."""
    n, audience = request.n, request.audience
    if audience == ANYONE and not request.exclude:
        return picks_in(snapshot, packed, audience, n)
    without = [found.song for found in snapshot.find_all(request.exclude)]
    stages = (picks_in(snapshot, packed, audience, most) for most in (n + 2, MAX_ITEMS))
    return choose(stages, n, _cap(snapshot, request), without)


def _own_list(
    snapshot: Snapshot,
    request: ListRequest,
    packed: bytes,
    key: int | None = None,
    taste: Taste | None = None,
) -> OwnList:
    picks, name = picks_for(snapshot, request, packed), request.list
    if len(picks) < (full := min(request.n, SPAN, len(packed) // ITEM.size)) and not name.startswith("new_"):
        picks = _filled(snapshot, request, packed, picks, full)
    why_empty = (
        NONE_LEFT if packed or name == "for_you" else ALL_PLAYED if name == "discover" else NOTHING_NEW
    )
    return OwnList(
        name, name if key is None else f"{key:08x}", taste, None if picks else why_empty, items_of(picks)
    )


def _filled(
    snapshot: Snapshot, request: ListRequest, packed: bytes, picks: list[Pick], full: int
) -> list[Pick]:
    """What was taken out of a top ten is made up with tracks like those in the list."""
    for profile in map(Profile._make, snapshot.rows(PROFILE, user=request.user_id)):
        seeds = [snapshot.recordings[item[0]] for item in ITEM.iter_unpack(packed[: SPAN * ITEM.size])]
        without = codes_in(profile.barred + profile.heard * (request.list == "discover"))
        without += [found.song for found in snapshot.find_all(request.exclude)]
        stages = chain(
            [picks_in(snapshot, packed, request.audience, MAX_ITEMS)],
            widening.top_ups(snapshot, seeds, request.audience),
        )
        return choose(stages, full, _cap(snapshot, request), without, profile.shunned_artists(snapshot))
    return picks


def _cap(snapshot: Snapshot, request: ListRequest) -> int:
    return snapshot.rules_of(request.arm)["for_you_artist_cap" if request.list == "for_you" else "artist_cap"]
