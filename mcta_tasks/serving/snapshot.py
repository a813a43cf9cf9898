"""What a reader has learnt of one version. Each part is fetched once, when it is first needed."""

import json
from collections.abc import Collection, Iterable
from datetime import date, datetime
from functools import cached_property
from typing import Any, NamedTuple

from mcta_tasks.errors import Unavailable
from mcta_tasks.serving.connection import OpenConnection
from mcta_tasks.serving.format_1 import SEEN_AS_TODAY
from mcta_tasks.serving.items import FULL_SCORE, ITEM, MAX_ITEMS

LIVE = ":version BETWEEN since AND until"
RECORDINGS = f"""SELECT code, t.track_id, title, artist, song, work, performer, explicit, territories,
        NOT available OR release_date > :released OR t.track_id IN (SELECT track_id FROM mcta_blocked)
    FROM mcta_recordings t LEFT JOIN mcta_rights g ON g.track_id = t.track_id WHERE {LIVE} AND"""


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
        self._near: dict[bytes, list[tuple[Recording, float]]] = {}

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
        self._check(wanted, found)

    def near(self, songs: Collection[bytes]) -> list[list[tuple[Recording, float]]]:
        """For each song, the nearest recordings and their weights."""
        if wanted := [song for song in songs if song not in self._near]:
            found = dict(
                self._among(f"SELECT song, items FROM mcta_near_tracks WHERE {LIVE} AND song {{}}", wanted)
            )
            items = {song: list(ITEM.iter_unpack(found.get(song, b""))) for song in wanted}
            self.learn_songs(item[0] for some in items.values() for item in some)
            self._near |= {
                song: [(self.recordings[i[0]], i[3] / FULL_SCORE) for i in some]
                for song, some in items.items()
            }
        return [self._near[song] for song in songs]

    def find(self, track_id: str) -> Recording | None:
        codes = [
            code
            for (code,) in self.rows(
                f"SELECT code FROM mcta_recordings WHERE {LIVE} AND track_id = :id", id=track_id
            )
        ]
        self.learn_songs(codes)
        return self.recordings[codes[0]] if codes else None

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

    def _among(self, sql: str, codes: Collection[bytes]) -> list[Any]:
        sql, listed = sql.format(self._connection.dialect.AMONG), list(codes)
        batches = (b"".join(listed[at : at + MAX_ITEMS]) for at in range(0, len(listed), MAX_ITEMS))
        return [row for batch in batches for row in self.rows(sql, codes=batch)]

    def _check(self, wanted: set[bytes], found: Collection[bytes]) -> None:
        if not all(code in found for code in wanted):
            raise Unavailable(f"Version {self.version} was pruned while it was being read. Try again.")
