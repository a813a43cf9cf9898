"""What to play next, from what the app says has happened since last night. Nothing is kept."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from math import sqrt
from typing import NamedTuple

from mcta_tasks.serving import widening
from mcta_tasks.serving.choosing import ANYONE, Audience, Pick, choose, items_of, picks_in
from mcta_tasks.serving.items import MAX_ITEMS, codes_in
from mcta_tasks.serving.reading import Found, Listing, ListRequest, Reader
from mcta_tasks.serving.search import spelling
from mcta_tasks.serving.snapshot import LIVE, Links, Recording, Snapshot
from mcta_tasks.serving.widening import Votes
from mcta_tasks.spacing import SPAN

# The weight of each kind of evidence from the last play, the play before it, and so on.
FOLLOWING = [0.3**ago for ago in range(4)]
NEAR = [0.1 * 0.7**ago for ago in range(7)]
OWN_ORDER = [0.1 * 0.45**ago for ago in range(3)]
AFTER_BOTH = 1.5
"""The weight of following both of the last two plays, which tells one album or playlist from another."""
IN_ORDER = 2
"""Their own order counts this many times if the last two plays kept to it."""
USUAL, SHUFFLING = 0.1, 0.5
"""If the last play has less than the first share of what follows the one before, order counts the second."""
PICKED_ARTIST = 0.1
FAMILIAR = [1.3 + 200 / (200 + since) for since in range(1500)]
"""What a track that they know is multiplied by, for the tracks that they have played since."""
SKIPPED_ARTIST, NEAR_SKIPPED, MOST_SKIPS = 0.4, 0.7, 3
"""A skip multiplies its artist's tracks by the first, and takes up to the second from its neighbours."""
# Under a cap, a station would otherwise wander off, or let a few artists take turns.
OPENING, OPENING_PLAYS, LATEST_PLAYS = 0.03, 5, 2
"""The weight of the first play's artist, and the plays at each end whose artists set the station's tone."""
KINDRED, AGAIN = 20, 0.75
"""So many artists are akin to each. An artist is multiplied by the second for each play of theirs."""

_spelling = lru_cache(maxsize=100_000)(spelling)


class RadioRequest(NamedTuple):
    user_id: str | None = None
    tracks: Sequence[str] = ()
    """Just played, the oldest first."""
    skipped: Sequence[str] = ()
    artists: Sequence[str] = ()
    exclude: Sequence[str] = ()
    exclude_artists: Sequence[str] = ()
    artist_cap: int | None = None
    """By default, that of the lists."""
    n: int = 10
    audience: Audience = ANYONE

    @property
    def own_list(self) -> ListRequest:
        return ListRequest(self.user_id or "")


def up_next(reader: Reader, request: RadioRequest, found: Found | None = None) -> Listing:
    """`found` is the listener's row with their profile, if that was looked up already."""
    found = found or reader.look_up([request.own_list], profiles=True)[0]
    snapshot = reader.snapshot_in(found)
    station = Station(snapshot, request, found)
    picks = station.choose()
    charted = sum(pick in station.charted for pick in picks) if station.charted else 0
    notes = [f"No artist is called {name!r}." for name in station.unknown_artists]
    if charted:
        notes.append(
            "There is nothing known to go on, so this is the trending list."
            if charted == len(picks)
            else f"Related tracks ran out, so {charted} of these are from the trending list."
        )
    if len(picks) < request.n:
        notes.append(f"The rules leave only {len(picks)} of the {request.n} tracks asked for.")
    return Listing(
        snapshot.as_of,
        snapshot.version,
        "radio",
        charted > 0,
        " ".join(notes) or None,
        items_of(picks),
        found.arm,
    )


class Station:
    """One request, in the terms of one version."""

    def __init__(self, snapshot: Snapshot, request: RadioRequest, found: Found) -> None:
        self.snapshot, self.request, self.audience = snapshot, request, request.audience
        self.profile, self.own_list = found.profile, found.items if found.items and found.items[1:] else b""
        self.cap = (
            snapshot.rules_of(found.arm)["artist_cap"] if request.artist_cap is None else request.artist_cap
        )
        self.played, self.skipped = snapshot.find_all(request.tracks), snapshot.find_all(request.skipped)
        skipped = {recording.song for recording in self.skipped}
        self.enjoyed = [recording for recording in self.played if recording.song not in skipped]
        self.seeds = list({recording.song: recording for recording in reversed(self.enjoyed)}.values())[:SPAN]
        """The latest first."""
        named = {name: _artist_called(snapshot, name) for name in request.artists}
        self.artists = dict.fromkeys(filter(None, named.values()))
        self.unknown_artists = [name for name, artist in named.items() if not artist]
        self.charted = set[Pick]()

        # Towards what the listener knows, and away from what they skipped.
        self._skips = Counter(recording.performer for recording in self.skipped if recording.performer)
        self._by_artist = self._tone() if self.cap and self.enjoyed else {}
        for artist, skips in self._skips.items():
            self._by_artist[artist] = self._by_artist.get(artist, 1) * SKIPPED_ARTIST**skips
        self._by_song = dict(zip(codes_in(self.profile.heard[: 4 * len(FAMILIAR)]), FAMILIAR, strict=False))
        for links in snapshot.near([recording.song for recording in self.skipped[-SPAN:]]):
            for recording, share in links:
                self._by_song[recording.song] = self._by_song.get(recording.song, 1) * (
                    1 - NEAR_SKIPPED * share
                )

    def choose(self) -> list[Pick]:
        gone = self.played + self.skipped + self.snapshot.find_all(self.request.exclude)
        without = [recording.song for recording in gone] + codes_in(self.profile.barred)
        artists = self.profile.shunned_artists(self.snapshot)
        artists |= {artist for artist, skips in self._skips.items() if skips >= MOST_SKIPS}
        stages: Iterable[Iterable[Pick]] = self._stages()
        if names := set(map(spelling, self.request.exclude_artists)):
            stages = ((pick for pick in stage if not _is_by(pick[0], names)) for stage in stages)
        return choose(stages, self.request.n, self.cap, without, artists, self.played)

    def _stages(self) -> Iterator[Iterable[Pick]]:
        snapshot, audience, nearest = self.snapshot, self.audience, self._nearest()
        seeds = self.seeds or [recording for recording, *_ in islice(nearest.ranked(), SPAN)]
        for votes in chain([nearest], widening.further(snapshot, seeds, audience), self._tastes()):
            votes.lean(self._by_song, self._by_artist)
            picks = votes.picks(snapshot, audience)
            yield islice(picks, 2 * self.request.n + SPAN)  # mostly enough, and quicker than all
            yield picks
        for stage in widening.trending(snapshot, audience):
            self.charted.update(chart := list(widening.unscored(stage)))
            yield chart

    def _nearest(self) -> Votes:
        snapshot, votes = self.snapshot, Votes()
        songs = [seed.song for seed in self.seeds[: len(NEAR)]]
        reasons = [f"Because you just played {widening.name_of(snapshot, s, self.audience)}" for s in songs]
        following = snapshot.following(songs[: len(FOLLOWING)])
        usual = len(songs) < 2 or any(r.song == songs[0] and share > USUAL for r, share in following[1])
        for linked, weights in (
            (following, FOLLOWING if usual else [weight * SHUFFLING for weight in FOLLOWING]),
            (snapshot.near(songs), NEAR),
            (self._own_order(songs[: len(OWN_ORDER)]), OWN_ORDER),
        ):
            for links, weight, reason in zip(linked, weights, reasons, strict=False):
                votes.add(links, weight, reason)
        if following[1:]:
            earlier = {recording.song: share for recording, share in following[1]}
            both = ((r, sqrt(share * earlier[r.song])) for r, share in following[0] if r.song in earlier)
            votes.add(both, AFTER_BOTH, reasons[0])
        for artist in self.artists:
            widening.add_artist(votes, snapshot, artist, PICKED_ARTIST, f"Because you picked {artist}")
        if self.cap and len(self.enjoyed) > LATEST_PLAYS and (first := self.enjoyed[0].performer):
            widening.add_artist(votes, snapshot, first, OPENING, f"More by {first}")
        return votes

    def _tone(self) -> dict[str, float]:
        """What to multiply artists by: more, the more of the station's own they are akin to."""
        ends = self.enjoyed[:OPENING_PLAYS] + self.enjoyed[-LATEST_PLAYS:]
        own = {recording.performer for recording in ends if recording.performer} | self.artists.keys()
        akin = Counter(near.name for artist in own for near in self.snapshot.artists_around(artist, KINDRED))
        plays = Counter(recording.performer for recording in self.played if recording.performer)
        return {
            artist: (1 + akin[artist]) ** 2 * AGAIN ** plays[artist] for artist in akin.keys() | plays.keys()
        }

    def _own_order(self, songs: list[bytes]) -> list[Links]:
        """For each song, the three that came after it when the listener last played it."""
        heard, snapshot = self.profile.heard, self.snapshot
        places = [_place_in(heard, song) for song in songs]
        trust = IN_ORDER if places[1:] and places[1] == places[0] + 4 else 1
        after = [codes_in(heard[max(0, place - 12) : max(0, place)])[::-1] for place in places]
        snapshot.learn_songs(chain(*after))
        return [
            [(self._recording_of(song), trust / away**2) for away, song in enumerate(some, 1)]
            for some in after
        ]

    def _tastes(self) -> Iterator[Votes]:
        """Their `for_you` and tracks like its first, then tracks like the rest, and on from there."""
        snapshot, audience = self.snapshot, self.audience
        own = picks_in(snapshot, self.own_list, audience, MAX_ITEMS)
        weights = {recording.song: 0.9**place for place, (recording, *_) in enumerate(own)}
        votes = widening.near(
            snapshot, {song: weights[song] / 2 for song in islice(weights, SPAN // 2)}, audience
        )
        for recording, _, reason in own:
            votes.add([(recording, weights[recording.song])], 1, reason)
        yield votes
        yield widening.near(snapshot, weights, audience)
        yield from widening.further(snapshot, [recording for recording, *_ in own[:SPAN]], audience)

    def _recording_of(self, song: bytes) -> Recording:
        versions = self.snapshot.versions[song]
        return next((recording for recording in versions if not recording.withheld), versions[0])


def _place_in(packed: bytes, code: bytes) -> int:
    place = packed.find(code)
    while place > 0 and place % 4:
        place = packed.find(code, place + 1)
    return place


def _is_by(recording: Recording, spellings: set[str]) -> bool:
    return any(name and _spelling(name) in spellings for name in (recording.performer, recording.artist))


def _artist_called(snapshot: Snapshot, name: str) -> str | None:
    names = _artists_by_name(snapshot)
    return names.get(name) or names.get(spelling(name))


@lru_cache(maxsize=1)
def _artists_by_name(snapshot: Snapshot) -> dict[str, str]:
    """Under their name and its spelling. Of those spelt alike, the one with most tracks has that."""
    rows = snapshot.rows(
        f"SELECT artist FROM mcta_best_tracks WHERE {LIVE} GROUP BY artist ORDER BY count(*), artist DESC"
    )
    return {_spelling(name): name for (name,) in rows} | {name: name for (name,) in rows}
