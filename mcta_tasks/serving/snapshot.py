"""What a reader has learnt of one version. Each part is fetched once, when it is first needed."""

import json
from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime
from functools import cached_property
from typing import Any, NamedTuple

from mcta_tasks.errors import Unavailable
from mcta_tasks.serving.connection import OpenConnection
from mcta_tasks.serving.format_1 import SEEN_AS_TODAY
from mcta_tasks.serving.items import ITEM, MAX_ITEMS, share_of

LIVE = ":version BETWEEN since AND until"
RECORDINGS = f"""SELECT code, t.track_id, title, artist, song, work, performer, explicit, territories,
        NOT available OR release_date > :released OR t.track_id IN (SELECT track_id FROM mcta_blocked)
    FROM mcta_recordings t LEFT JOIN mcta_rights g ON g.track_id = t.track_id WHERE {LIVE} AND"""
# The artist themself has rank 0.
ARTISTS = f"""SELECT s.neighbour, s.cosine, b.code FROM (
        SELECT rank, neighbour, cosine FROM mcta_near_artists WHERE {LIVE} AND artist = :artist AND rank <= :n
        UNION ALL SELECT 0, :artist, 1) s
    LEFT JOIN mcta_best_tracks b ON b.artist = s.neighbour AND :version BETWEEN b.since AND b.until
    ORDER BY s.rank, b.rank"""
MOST_LINKED, MOST_ARTISTS = 100_000, 10_000
"""So many songs' links and artists' neighbours are remembered."""


class Recording(NamedTuple):
    code: bytes
    track_id: str
    title: str | None
    artist: str | None
    song: bytes
    work: bytes | None
    performer: str | None
    explicit: bool | None
    territories: str | None
    withheld: bool | None
    """It is blocked, unavailable or not yet released."""


class Phrase(NamedTuple):
    text: str
    names: bytes | None
    otherwise: str | None


Links = list[tuple[Recording, float]]
"""Recordings and their weights."""


class Artist(NamedTuple):
    name: str
    cosine: float
    best: list[Recording]


class Snapshot:
    """It holds for one version, one day, and one state of the blocks and rights."""

    def __init__(
        self, connection: OpenConnection, format: int, version: int, as_of: Any, made_at: str, today: date
    ) -> None:
        self._connection, self.prefix = connection, SEEN_AS_TODAY if format == 1 else ""
        self.version, self.as_of = version, date.fromisoformat(str(as_of))
        self.made_at, self.released = datetime.fromisoformat(made_at), str(min(self.as_of, today))
        self.recordings: dict[bytes, Recording] = {}
        self.versions: dict[bytes, list[Recording]] = {}
        """The recordings of each song."""
        self.phrases: dict[bytes, Phrase] = {}
        self._by_id: dict[str, Recording] = {}
        self._links: dict[str, dict[bytes, Links]] = {}
        self._artists: dict[tuple[str, int], list[Artist]] = {}

    def rows(self, sql: str, **values: Any) -> list[Any]:
        return self._connection.rows(
            self.prefix + sql, version=self.version, released=self.released, **values
        )

    def learn(self, packed: bytes) -> None:
        """All that these items need."""
        items = list(ITEM.iter_unpack(packed))
        wanted = {code for _, *codes, _ in items for code in codes if code not in self.phrases}  # type: ignore[misc]
        found = self._among(
            "SELECT code, text, names, otherwise FROM mcta_reasons WHERE version = :version AND code {}",
            wanted,
        )
        self.learn_songs([*(item[0] for item in items), *(row[2] for row in found if row[2])])
        self.phrases |= {code: Phrase(*rest) for code, *rest in found}
        self._check(wanted, self.phrases)

    def learn_songs(self, codes: Iterable[bytes]) -> None:
        """These recordings, and the others of their songs."""
        if not (wanted := {code for code in codes if code not in self.recordings}):
            return
        found = {row[0]: Recording(*row) for row in self._among(RECORDINGS + " code {}", wanted)}
        songs = {recording.song for recording in found.values()}
        others = self._among(RECORDINGS + " song <> code AND song {}", songs) + self._among(
            RECORDINGS + " code {}", songs - found.keys()
        )
        found |= {row[0]: Recording(*row) for row in others}
        versions: dict[bytes, list[Recording]] = {}
        for recording in sorted(found.values(), key=lambda r: (len(r.title or ""), r.track_id)):
            versions.setdefault(recording.song, []).append(recording)
        self.versions |= versions
        self.recordings |= found
        self._by_id |= {recording.track_id: recording for recording in found.values()}
        self._check(wanted, found)

    def near(self, songs: Collection[bytes]) -> list[Links]:
        """For each song, those played close to it."""
        return self._linked("mcta_near_tracks", songs)

    def following(self, songs: Collection[bytes]) -> list[Links]:
        """For each song, those played next."""
        return self._linked("mcta_next_tracks", songs)

    def artists_around(self, artist: str, n: int) -> list[Artist]:
        """The artist, then their `n` nearest."""
        if known := self._artists.get((artist, n)):
            return known
        rows, found = self.rows(ARTISTS, artist=artist, n=n), dict[str, Artist]()
        self.learn_songs(code for *_, code in rows if code)
        for name, cosine, code in rows:
            found.setdefault(name, Artist(name, cosine, [])).best.extend(
                [self.recordings[code]] if code else []
            )
        if len(self._artists) > MOST_ARTISTS:
            self._artists = {}
        self._artists[artist, n] = around = list(found.values())
        return around

    def find(self, track_id: str) -> Recording | None:
        return next(iter(self.find_all([track_id])), None)

    def find_all(self, track_ids: Sequence[str]) -> list[Recording]:
        """Those that the version has, in their order."""
        if wanted := [track_id for track_id in track_ids if track_id not in self._by_id]:
            among = self._connection.dialect.AMONG_TEXTS
            codes = f"SELECT code FROM mcta_recordings WHERE {LIVE} AND track_id {among}"
            rows = self.rows(codes, texts=json.dumps(wanted, ensure_ascii=False))
            self.learn_songs(code for (code,) in rows)
        return [self._by_id[track_id] for track_id in track_ids if track_id in self._by_id]

    @cached_property
    def trending(self) -> bytes:
        return b"".join(
            row[0] for row in self.rows("SELECT trending FROM mcta_versions WHERE version = :version")
        )

    @property
    def rules(self) -> dict[str, Any]:
        """What the API needs of the settings that made this version."""
        return self._rules[None]

    def rules_of(self, arm: str | None) -> dict[str, Any]:
        return self._rules.get(arm) or self.rules

    @cached_property
    def _rules(self) -> dict[str | None, dict[str, Any]]:
        rows = self.rows("SELECT report FROM mcta_reports WHERE version = :version")
        report = json.loads(rows[0][0]) if rows else {}
        unknown = {"length": MAX_ITEMS, "artist_cap": 0, "for_you_artist_cap": 0, "artist_tracks": MAX_ITEMS}
        known = {None: report.get("rules", {})} | report.get("arm_rules", {})
        return {arm: unknown | rules for arm, rules in known.items()}

    def _linked(self, table: str, songs: Collection[bytes]) -> list[Links]:
        known = self._links.setdefault(table, {})
        if wanted := [song for song in songs if song not in known]:
            found = dict(self._among(f"SELECT song, items FROM {table} WHERE {LIVE} AND song {{}}", wanted))
            items = {song: list(ITEM.iter_unpack(found.get(song, b""))) for song in wanted}
            self.learn_songs(item[0] for some in items.values() for item in some)
            known |= {
                song: [(self.recordings[i[0]], share_of(i[3])) for i in some] for song, some in items.items()
            }
            if len(known) > MOST_LINKED:
                self._links[table] = {}
        return [known[song] for song in songs]

    def _among(self, sql: str, codes: Collection[bytes]) -> list[Any]:
        sql, listed = sql.format(self._connection.dialect.AMONG), list(codes)
        batches = (b"".join(listed[at : at + MAX_ITEMS]) for at in range(0, len(listed), MAX_ITEMS))
        return [row for batch in batches for row in self.rows(sql, codes=batch)]

    def _check(self, wanted: set[bytes], found: Collection[bytes]) -> None:
        if not all(code in found for code in wanted):
            raise Unavailable(f"Version {self.version} was pruned while it was being read. Try again.")
