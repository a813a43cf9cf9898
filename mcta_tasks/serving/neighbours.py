"""Similar artists, similar tracks, and a list made on the spot from a few tracks just played."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

from mcta_tasks.serving.items import MAX_ITEMS
from mcta_tasks.serving.reading import Listing, NotFound
from mcta_tasks.serving.snapshot import Item, Snapshot

UNBLOCKED = "t.track_id NOT IN (SELECT track_id FROM mcta_blocked)"
NEAREST_ARTISTS = f"""SELECT s.neighbour, s.cosine, t.track_id, t.title
    FROM mcta_similar_artists s
    LEFT JOIN mcta_artist_tracks a ON a.version = s.version AND a.artist = s.neighbour
    LEFT JOIN mcta_tracks t ON t.version = a.version AND t.code = a.code AND {UNBLOCKED}
    WHERE s.version = :version AND s.artist = :artist AND s.rank <= :n ORDER BY s.rank, a.rank"""
NEAREST_TRACKS = f"""SELECT coalesce(t.title, t.track_id), s.items FROM mcta_tracks t
    LEFT JOIN mcta_similar_tracks s ON s.version = t.version AND s.code = t.code
    WHERE t.version = :version AND t.track_id = :track AND {UNBLOCKED}"""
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
    """The artist of this name, whatever its letter case or Unicode form."""
    from rapidfuzz import fuzz, process

    def folded(text: str) -> str:
        return normalize("NFKC", text).casefold().strip()

    if name in artists:
        return name
    close = process.extract(
        name, sorted(artists), scorer=fuzz.ratio, processor=folded, limit=3, score_cutoff=65
    )
    if close and folded(close[0][0]) == folded(name):
        return close[0][0]
    raise UnknownArtist(name, [artist for artist, *_ in close])


def artist_names(snapshot: Snapshot) -> list[str]:
    names = "SELECT artist FROM mcta_similar_artists WHERE version = :version AND rank = 1 ORDER BY 1"
    return [artist for (artist,) in snapshot.rows(names)]


def nearest_artists(snapshot: Snapshot, artist: str, n: int) -> SimilarArtists:
    if not (rows := snapshot.rows(NEAREST_ARTISTS, artist=artist, n=n)):
        if not (names := artist_names(snapshot)):
            raise NotFound(
                "No similar artists are published. Name the tracks' artists with: mcta run --tracks"
            )
        artist = find_artist(artist, names)
        rows = snapshot.rows(NEAREST_ARTISTS, artist=artist, n=n)
    neighbours: dict[str, Neighbour] = {}
    for name, cosine, track_id, title in rows:
        neighbour = neighbours.setdefault(name, Neighbour(name, cosine, []))
        if track_id is not None:
            neighbour.tracks.append(Track(track_id, title))
    return SimilarArtists(artist, list(neighbours.values()))


def nearest_tracks(snapshot: Snapshot, track_id: str, n: int) -> list[Item]:
    for title, packed in snapshot.rows(NEAREST_TRACKS, track=track_id):
        return [item | {"reason": f"Similar to {title}"} for item in snapshot.items(packed or b"", n)]
    raise NotFound(f"There is no track {track_id!r} in the current version, or it is blocked.")


def after_playing(snapshot: Snapshot, played: Sequence[str], n: int) -> Listing:
    """The neighbours of these tracks, oldest play first, filled up with what is trending."""
    pulls: defaultdict[str, list[tuple[float, str]]] = defaultdict(list)
    found: dict[str, Item] = {}
    for plays_ago, track_id in enumerate(dict.fromkeys(reversed(played))):
        for title, packed in snapshot.rows(NEAREST_TRACKS, track=track_id):
            for item in snapshot.items(packed or b"", MAX_ITEMS):
                pulls[item["track_id"]].append((item["score"] * EARLIER_PLAY**plays_ago, title))
                found[item["track_id"]] = item
    totals = {track: sum(pull for pull, _ in pulls[track]) for track in pulls.keys() - set(played)}
    best = max(totals.values(), default=0) or 1
    items = [
        found[t]
        | {"score": round(totals[t] / best, 5), "reason": f"Because you just played {max(pulls[t])[1]}"}
        for t in sorted(totals, key=lambda track: (-totals[track], track))
    ]
    taken = {*totals, *played}
    items += [item | {"score": 0.0} for item in snapshot.trending(MAX_ITEMS) if item["track_id"] not in taken]
    ranked = [item | {"rank": rank} for rank, item in enumerate(items[:n], 1)]
    note = None if totals else "None of these tracks has neighbours, so this is the trending list."
    return Listing(snapshot.as_of, snapshot.version, "just_played", not totals, note, ranked)
