"""Turns a version's packed items into tracks and reasons. Each is fetched once, when it is first needed."""

from collections.abc import Container, Iterable
from datetime import date, datetime
from functools import cache, cached_property
from typing import Any

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from mcta_tasks.errors import Unavailable
from mcta_tasks.serving.connection import OpenConnection
from mcta_tasks.serving.items import FULL_SCORE, ITEM

TRACKS = """SELECT code, track_id, title, artist,
    EXISTS (SELECT 1 FROM mcta_blocked b WHERE b.track_id = t.track_id) FROM mcta_tracks t"""
PHRASES = "SELECT code, text FROM mcta_phrases"


class Item(TypedDict):
    rank: int
    track_id: str
    title: str | None
    artist: str | None
    score: float
    reason: str


class Snapshot:
    """It holds for one version and one set of blocked tracks."""

    def __init__(self, connection: OpenConnection, version: int, as_of: date, made_at: str) -> None:
        self.connection, self.version, self.as_of = connection, version, as_of
        self.made_at = datetime.fromisoformat(made_at)
        self._tracks: dict[bytes, tuple[str, str | None, str | None, bool]] = {}
        self._phrases: dict[bytes, str] = {}

    def rows(self, sql: str, **values: Any) -> list[Any]:
        return self.connection.rows(sql, version=self.version, **values)

    def items(self, packed: bytes, n: int) -> list[Item]:
        """The first `n` that are not blocked."""
        try:
            return self._unpack(packed, n)
        except KeyError:
            tracks, reasons, alsos, _ = zip(*ITEM.iter_unpack(packed), strict=True)
            self._tracks |= {row[0]: row[1:] for row in self._fetch(TRACKS, tracks, self._tracks)}
            self._phrases.update(self._fetch(PHRASES, reasons + alsos, self._phrases))
            return self._unpack(packed, n)

    def trending(self, n: int) -> list[Item]:
        return self.items(self._trending, n)

    @cached_property
    def _trending(self) -> bytes:
        return b"".join(
            row[0] for row in self.rows("SELECT trending FROM mcta_versions WHERE version = :version")
        )

    def _unpack(self, packed: bytes, n: int) -> list[Item]:
        items: list[Item] = []
        tracks, phrases, rank = self._tracks, self._phrases, 0
        for track, reason, also, score in ITEM.iter_unpack(packed):
            track_id, title, artist, is_blocked = tracks[track]
            if is_blocked:
                continue
            rank += 1
            items.append(
                {
                    "rank": rank,
                    "track_id": track_id,
                    "title": title,
                    "artist": artist,
                    "score": _share(score),
                    "reason": phrases[reason] + phrases[also],
                }
            )
            if rank == n:
                break
        return items

    def _fetch(self, select: str, codes: Iterable[bytes], known: Container[bytes]) -> list[Any]:
        missing = {f"c{place}": code for place, code in enumerate({c for c in codes if c not in known})}
        where = f"WHERE version = :version AND code IN ({', '.join(f':{name}' for name in missing)})"
        rows = self.rows(f"{select} {where}", **missing) if missing else []
        if len(rows) < len(missing):
            raise Unavailable(f"Version {self.version} was pruned while it was being read. Try again.")
        return rows


@cache
def _share(score: int) -> float:
    return round(score / FULL_SCORE, 5)
