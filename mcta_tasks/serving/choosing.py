"""From what a version has, to what one request may be given."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypedDict

from mcta_tasks.errors import MctaError
from mcta_tasks.serving.items import ITEM, share_of
from mcta_tasks.serving.snapshot import Recording, Snapshot
from mcta_tasks.spacing import SPAN, arrange

Pick = tuple[Recording, float, str]
"""A recording, its score and its reason."""


class Item(TypedDict):
    rank: int
    track_id: str
    title: str | None
    artist: str | None
    score: float
    reason: str


@dataclass(frozen=True)
class Audience:
    """Where the listener is, and whether they may hear explicit tracks."""

    country: str | None = None
    explicit: bool = True

    def may_hear(self, recording: Recording) -> bool:
        if recording.withheld or (recording.explicit and not self.explicit):
            return False
        return not (self.country and recording.territories) or self.country in recording.territories  # type: ignore[operator]

    def version_of(self, snapshot: Snapshot, recording: Recording) -> Recording | None:
        """The recording, or if it is only not for this audience, another of the same song."""
        if self.may_hear(recording):
            return recording
        versions = snapshot.versions[recording.song]
        return (
            None if recording.withheld or len(versions) == 1 else next(filter(self.may_hear, versions), None)
        )

    def may_name(self, snapshot: Snapshot, song: bytes) -> bool:
        return all(map(self.may_hear, snapshot.versions[song]))


ANYONE = Audience()


def audience_of(country: str | None, explicit: bool) -> Audience:
    if country is not None and not re.fullmatch("[A-Za-z]{2}", country):
        raise MctaError(f"{country!r} is not a country's code of two letters, such as DE.")
    return Audience(country and country.upper().replace("UK", "GB"), explicit)


def picks_in(snapshot: Snapshot, packed: bytes, audience: Audience, most: int) -> list[Pick]:
    """The first of these items that the audience may hear."""
    recordings, phrases, picks = snapshot.recordings, snapshot.phrases, list[Pick]()
    try:
        for code, reason, also, score in ITEM.iter_unpack(packed):
            if recording := audience.version_of(snapshot, recordings[code]):
                text, names, otherwise = phrases[reason]
                if names and not audience.may_name(snapshot, names):
                    text = otherwise or ""
                picks.append((recording, share_of(score), text + phrases[also].text))
                if len(picks) == most:
                    break
    except KeyError:
        snapshot.learn(packed)
        return picks_in(snapshot, packed, audience, most)
    return picks


def choose(
    stages: Iterable[Iterable[Pick]],
    n: int,
    artist_cap: int,
    without: Collection[bytes] = (),
    without_artists: Collection[str | None] = (),
    before: Sequence[Recording] = (),
) -> list[Pick]:
    """`n` songs, spaced as in the lists and after those played `before`.

    A stage is drawn on only if need be.
    """
    before = before[1 - SPAN :]
    picks: list[Pick] = [(recording, 0, "") for recording in before]
    keys = [key for recording in before for key in (artist_cap and recording.performer, recording.work)]
    songs, filled, waiting = set(without), len(before), list[int]()
    for stage in stages:
        for pick in stage:
            if (recording := pick[0]).song not in songs and recording.performer not in without_artists:
                songs.add(recording.song)
                picks.append(pick)
                keys += (artist_cap and recording.performer, recording.work)
        waiting += range(len(waiting), len(picks))
        filled = arrange(
            waiting, len(waiting), keys, (artist_cap, 1), defaultdict(int), filled, len(before) + n
        )
        if filled == len(before) + n:
            break
    return [picks[row] for row in waiting[len(before) : filled]]


def items_of(picks: Iterable[Pick]) -> list[Item]:
    """A track that a rule moved down shows no more than the one above it."""
    items, ceiling = list[Item](), 1.0
    for rank, (recording, score, reason) in enumerate(picks, 1):
        ceiling = score if score < ceiling else ceiling
        items.append(
            {
                "rank": rank,
                "track_id": recording.track_id,
                "title": recording.title,
                "artist": recording.artist,
                "score": round(ceiling, 5),
                "reason": reason,
            }
        )
    return items
