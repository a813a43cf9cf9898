"""Similar artists, similar tracks, and a list made on the spot from a few tracks just played."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from mcta_tasks.serving import widening
from mcta_tasks.serving.choosing import ANYONE, Audience, Item, choose, items_of
from mcta_tasks.serving.reading import Listing, NotFound
from mcta_tasks.serving.search import closest, spelling
from mcta_tasks.serving.snapshot import LIVE, Snapshot
from mcta_tasks.spacing import SPAN

EARLIER_PLAY = 0.8
"""What a track just played counts for, beside the one played after it."""


@dataclass
class Track:
    track_id: str
    title: str | None


@dataclass
class Neighbour:
    artist: str
    cosine: float
    tracks: list[Track]


@dataclass
class SimilarArtists:
    artist: str
    """The name as the logs spell it."""
    items: list[Neighbour]


class UnknownArtist(NotFound):
    def __init__(self, name: str, suggestions: list[str]) -> None:
        hint = (
            f"Did you mean {' or '.join(map(repr, suggestions))}?" if suggestions else "Check the spelling."
        )
        super().__init__(f"There is no artist {name!r} with neighbours. {hint}")
        self.suggestions = suggestions


def find_artist(name: str, artists: Sequence[str]) -> str:
    """The artist of this name, whatever its letter case, accents, stops or "The"."""
    if name in artists:
        return name
    close = closest(name, sorted(artists, key=lambda artist: (len(artist), artist)), 3)
    if close and spelling(close[0]) == spelling(name):
        return close[0]
    raise UnknownArtist(name, close)


def artist_names(snapshot: Snapshot) -> list[str]:
    names = f"SELECT artist FROM mcta_near_artists WHERE {LIVE} AND rank = 1 ORDER BY 1"
    return [artist for (artist,) in snapshot.rows(names)]


def nearest_artists(snapshot: Snapshot, artist: str, n: int, audience: Audience = ANYONE) -> SimilarArtists:
    if not (rows := snapshot.rows(widening.NEAREST_ARTISTS, artist=artist, n=n)):
        if not (names := artist_names(snapshot)):
            raise NotFound(
                "No similar artists are published. Name the tracks' artists with: mcta run --tracks"
            )
        artist = find_artist(artist, names)
        rows = snapshot.rows(widening.NEAREST_ARTISTS, artist=artist, n=n)
    neighbours: dict[str, Neighbour] = {}
    snapshot.learn_songs(code for *_, code in rows if code)
    for name, cosine, code in rows:
        tracks = neighbours.setdefault(name, Neighbour(name, cosine, [])).tracks
        recording = code and audience.version_of(snapshot, snapshot.recordings[code])
        if recording and len(tracks) < snapshot.rules["artist_tracks"]:
            tracks.append(Track(recording.track_id, recording.title))
    return SimilarArtists(artist, list(neighbours.values()))


def nearest_tracks(snapshot: Snapshot, track_id: str, n: int, audience: Audience = ANYONE) -> list[Item]:
    """Where the rules leave fewer than ten of its neighbours, it looks further."""
    if not (seed := snapshot.find(track_id)) or seed.withheld:
        raise NotFound(f"There is no track {track_id!r} in the current version, or it is blocked.")
    cap, nearest = (
        snapshot.rules["artist_cap"],
        widening.near(snapshot, {seed.song: 1}, audience, "Similar to {}"),
    )
    picks, stored = choose([nearest], n, cap), len(snapshot.near([seed.song])[0])
    if len(picks) < min(n, SPAN, stored):
        stages = chain(
            [picks, nearest],
            widening.further(snapshot, [seed], audience),
            widening.trending(snapshot, audience),
        )
        picks = choose(stages, min(n, SPAN), cap, [seed.song])
    return items_of(picks)


def after_playing(snapshot: Snapshot, played: Sequence[str], n: int, audience: Audience = ANYONE) -> Listing:
    """The neighbours of these tracks, oldest play first, filled up with what is trending."""
    songs = dict.fromkeys(found.song for found in map(snapshot.find, reversed(played)) if found)
    seeds = {song: EARLIER_PLAY**ago for ago, song in enumerate(songs)}
    nearest = widening.near(snapshot, seeds, audience, "Because you just played {}")
    picks = choose(chain([nearest], widening.trending(snapshot, audience)), n, 0, seeds)
    note = None if nearest else "None of these tracks has neighbours, so this is the trending list."
    return Listing(snapshot.as_of, snapshot.version, "just_played", not nearest, note, items_of(picks))
