"""Similar artists and similar tracks."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from mcta_tasks.serving import widening
from mcta_tasks.serving.choosing import ANYONE, Audience, Item, choose, items_of
from mcta_tasks.serving.reading import NotFound
from mcta_tasks.serving.search import closest, spelling
from mcta_tasks.serving.snapshot import LIVE, Recording, Snapshot
from mcta_tasks.spacing import SPAN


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
    if not (nearest := snapshot.artists_around(artist, n)[1:]):
        if not (names := artist_names(snapshot)):
            raise NotFound(
                "No similar artists are published. Name the tracks' artists with: mcta run --tracks"
            )
        artist = find_artist(artist, names)
        nearest = snapshot.artists_around(artist, n)[1:]

    def shown(best: list[Recording]) -> list[Track]:
        versions = filter(None, (audience.version_of(snapshot, recording) for recording in best))
        return [Track(r.track_id, r.title) for r in versions][: snapshot.rules["artist_tracks"]]

    return SimilarArtists(artist, [Neighbour(name, cosine, shown(best)) for name, cosine, best in nearest])


def nearest_tracks(snapshot: Snapshot, track_id: str, n: int, audience: Audience = ANYONE) -> list[Item]:
    """Where the rules leave fewer than ten of its neighbours, it looks further."""
    if not (seed := snapshot.find(track_id)) or seed.withheld:
        raise NotFound(f"There is no track {track_id!r} in the current version, or it is blocked.")
    votes, cap = widening.near(snapshot, {seed.song: 1}, audience), snapshot.rules["artist_cap"]
    picks = choose([votes.picks(snapshot, audience)], n, cap)
    if len(picks) < min(n, SPAN, len(votes.totals)):
        stages = chain([picks], widening.top_ups(snapshot, [seed], audience))
        picks = choose(stages, min(n, SPAN), cap, [seed.song])
    return items_of(picks)
