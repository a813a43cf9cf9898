"""Tracks like some others, from the nearest outwards."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import nlargest
from itertools import chain
from typing import Any

from mcta_tasks.serving.choosing import Audience, Pick, picks_in
from mcta_tasks.serving.items import MAX_ITEMS
from mcta_tasks.serving.snapshot import Recording, Snapshot

STEPPING_STONES, ARTISTS = 12, 10
# What an artist or a track counts for, beside the one before it.
NEXT_ARTIST, NEXT_TRACK = 0.85, 0.6
ANOTHER_ARTIST = 0.55


class Votes:
    """Songs by the weight passed on to them, each with the reason of whatever gave it most."""

    def __init__(self) -> None:
        self.totals: dict[bytes, float] = {}
        self._strongest: dict[bytes, Pick] = {}

    def add(self, links: Iterable[tuple[Recording, float]], weight: float, reason: str) -> None:
        totals, strongest = self.totals, self._strongest
        for recording, share in links:
            given, song = weight * share, recording.song
            if song not in totals:
                totals[song], strongest[song] = given, (recording, given, reason)
            else:
                totals[song] += given
                if given > strongest[song][1]:
                    strongest[song] = recording, given, reason

    def lean(self, by_song: Mapping[bytes, float], by_artist: Mapping[Any, float]) -> None:
        """Multiply some songs' and artists' totals."""
        self.totals = {
            song: total * by_song.get(song, 1) * by_artist.get(pick[0].performer, 1)
            for (song, total), pick in zip(self.totals.items(), self._strongest.values(), strict=True)
        }

    def ranked(self) -> Iterator[Pick]:
        totals = self.totals
        for song in sorted(totals, key=totals.__getitem__, reverse=True):
            recording, _, reason = self._strongest[song]
            yield recording, totals[song], reason

    def picks(self, snapshot: Snapshot, audience: Audience) -> Iterator[Pick]:
        for recording, total, reason in self.ranked():
            if version := audience.version_of(snapshot, recording):
                yield version, total, reason


def near(snapshot: Snapshot, seeds: Mapping[bytes, float], audience: Audience) -> Votes:
    votes = Votes()
    for (song, weight), links in zip(seeds.items(), snapshot.near(seeds), strict=True):
        votes.add(links, weight, f"Similar to {name_of(snapshot, song, audience)}")
    return votes


def name_of(snapshot: Snapshot, song: bytes, audience: Audience) -> str:
    recording = snapshot.versions[song][0]
    if recording.title and audience.may_name(snapshot, song):
        return recording.title
    return f"a track by {recording.artist}" if recording.artist else "another track"


def add_artist(votes: Votes, snapshot: Snapshot, name: str, weight: float, own_reason: str) -> None:
    """The best tracks of an artist and of those like them."""
    for rank, artist in enumerate(snapshot.artists_around(name, ARTISTS)):
        best = [(recording, NEXT_TRACK**place) for place, recording in enumerate(artist.best)]
        if rank:
            votes.add(best, weight * ANOTHER_ARTIST * NEXT_ARTIST**rank, f"For fans of {name}")
        else:
            votes.add(best, weight, own_reason)


def further(snapshot: Snapshot, seeds: Sequence[Recording], audience: Audience) -> Iterator[Votes]:
    """The neighbours' neighbours, then the best tracks of similar artists. The first seeds count most."""
    stones = near(snapshot, {s.song: NEXT_ARTIST**n for n, s in enumerate(seeds)}, audience).totals
    yield near(snapshot, dict(nlargest(STEPPING_STONES, stones.items(), key=lambda pair: pair[1])), audience)
    for performer in dict.fromkeys(seed.performer for seed in seeds if seed.performer):
        add_artist(votes := Votes(), snapshot, performer, 1, f"More by {performer}")
        yield votes


def trending(snapshot: Snapshot, audience: Audience) -> Iterator[list[Pick]]:
    return (picks_in(snapshot, snapshot.trending, audience, most) for most in (50, MAX_ITEMS))


def top_ups(snapshot: Snapshot, seeds: Sequence[Recording], audience: Audience) -> Iterator[Iterable[Pick]]:
    """Stages for a list that came out short. They score 0, since they are not on its scale."""
    nearest = near(snapshot, dict.fromkeys((seed.song for seed in seeds), 1), audience)
    alike = (
        votes.picks(snapshot, audience) for votes in chain([nearest], further(snapshot, seeds, audience))
    )
    return map(unscored, chain(alike, trending(snapshot, audience)))


def unscored(picks: Iterable[Pick]) -> Iterator[Pick]:
    return ((recording, 0, reason) for recording, _, reason in picks)
