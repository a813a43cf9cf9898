"""Tracks like some others, from the nearest outwards."""

from collections.abc import Iterator, Mapping
from heapq import nlargest

from mcta_tasks.serving.choosing import Audience, Pick, picks_in
from mcta_tasks.serving.items import MAX_ITEMS
from mcta_tasks.serving.snapshot import LIVE, Recording, Snapshot

STEPPING_STONES, ARTISTS = 12, 10
NEAREST_ARTISTS = f"""SELECT s.neighbour, s.cosine, b.code
    FROM (SELECT * FROM mcta_near_artists WHERE {LIVE} AND artist = :artist AND rank <= :n) s
    LEFT JOIN mcta_best_tracks b ON b.artist = s.neighbour AND :version BETWEEN b.since AND b.until
    ORDER BY s.rank, b.rank"""


def near(snapshot: Snapshot, seeds: Mapping[bytes, float], audience: Audience, because: str) -> list[Pick]:
    """The seeds' neighbours by the weight passed on to them, each with the seed that gave most."""
    totals: dict[bytes, float] = {}
    strongest: dict[bytes, tuple[float, bytes]] = {}
    for (song, weight), neighbours in zip(seeds.items(), snapshot.near(seeds), strict=True):
        for recording, share in neighbours:
            given, code = weight * share, recording.code
            totals[code] = totals.get(code, 0) + given
            if code not in strongest or given > strongest[code][0]:
                strongest[code] = given, song
    reasons = {song: because.format(name_of(snapshot, song, audience)) for song in seeds}
    return [
        (version, round(totals[code], 5), reasons[strongest[code][1]])
        for code in sorted(totals, key=totals.__getitem__, reverse=True)
        if (version := audience.version_of(snapshot, snapshot.recordings[code]))
    ]


def name_of(snapshot: Snapshot, song: bytes, audience: Audience) -> str:
    recording = snapshot.versions[song][0]
    if recording.title and audience.may_name(snapshot, song):
        return recording.title
    return f"a track by {recording.artist}" if recording.artist else "another track"


def further(snapshot: Snapshot, seeds: list[Recording], audience: Audience) -> Iterator[list[Pick]]:
    """The neighbours' neighbours, then the best tracks of similar artists."""
    stones = dict(
        nlargest(
            STEPPING_STONES,
            ((r.song, w) for some in snapshot.near([s.song for s in seeds]) for r, w in some),
            key=lambda pair: pair[1],
        )
    )
    yield [
        (recording, 0, reason) for recording, _, reason in near(snapshot, stones, audience, "Similar to {}")
    ]
    for performer in dict.fromkeys(seed.performer for seed in seeds if seed.performer):
        rows = snapshot.rows(NEAREST_ARTISTS, artist=performer, n=ARTISTS)
        snapshot.learn_songs(codes := [code for *_, code in rows if code])
        versions = (audience.version_of(snapshot, snapshot.recordings[code]) for code in codes)
        yield [(recording, 0, f"For fans of {performer}") for recording in versions if recording]


def trending(snapshot: Snapshot, audience: Audience) -> Iterator[list[Pick]]:
    for most in (50, MAX_ITEMS):
        yield [
            (recording, 0, reason)
            for recording, _, reason in picks_in(snapshot, snapshot.trending, audience, most)
        ]
