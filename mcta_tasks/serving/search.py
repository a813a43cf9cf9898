"""Artists and tracks by what a person would type: any case, no accents or stops, a word of it, or a typo."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

from mcta_tasks.serving.snapshot import LIVE, Snapshot

SIGNS = re.compile(r"[^\w\s/-]|_")
GAPS = re.compile(r"[\s/-]+")
LEAST_LIKENESS = 70
MOST_WORDS = 20
# The database does not say how much an artist is played, but a known one has many tracks in the logs.
ARTISTS = f"""SELECT performer FROM mcta_recordings WHERE {LIVE} AND performer IS NOT NULL
    GROUP BY performer ORDER BY count(*) DESC, performer"""
BLOCKED = f"""SELECT b.track_id, title, artist FROM mcta_blocked b
    LEFT JOIN mcta_recordings r ON r.track_id = b.track_id AND {LIVE}
    ORDER BY artist IS NULL, artist, title, b.track_id"""


class Named(NamedTuple):
    track_id: str
    title: str | None
    artist: str | None


def words_of(text: str) -> list[str]:
    plain = normalize("NFKD", text).casefold()
    return GAPS.sub(" ", SIGNS.sub("", plain.replace("&", " and "))).split() or plain.split()


def spelling(name: str) -> str:
    """The same for "The Cure" and "cure", and for "R.E.M." and "REM"."""
    words = words_of(name)
    return "".join(words[1:] if words[1:] and words[0] == "the" else words)


def closest(text: str, names: Sequence[str], n: int) -> list[str]:
    """The name itself, other spellings, names with its words, then typos. Ties keep their order."""
    from rapidfuzz import fuzz, process

    if not (typed := spelling(text)):
        return []
    words, spellings = f" {' '.join(words_of(text))} ", [spelling(name) for name in names]
    spaced = [f" {' '.join(words_of(name))} " for name in names]
    typos = process.extract(typed, spellings, scorer=fuzz.ratio, limit=n, score_cutoff=LEAST_LIKENESS)
    found = [
        *(name for name in names if name == text),
        *(name for name, own in zip(names, spaced, strict=True) if own == words),
        *(name for name, own in zip(names, spellings, strict=True) if own == typed),
        *(name for name, own in zip(names, spaced, strict=True) if words in own),
        *(name for name, own in zip(names, spaced, strict=True) if words.rstrip() in own),
        *(names[row] for _, _, row in typos),
    ]
    return list(dict.fromkeys(found))[:n]


def artists_like(snapshot: Snapshot, text: str, n: int) -> list[str]:
    return closest(text, [artist for (artist,) in snapshot.rows(ARTISTS)], n)


def tracks_like(snapshot: Snapshot, text: str, n: int) -> list[Named]:
    """Those with every word in their title, artist or id. A title that was typed in full comes first."""
    words, found = words_of(text)[:MOST_WORDS], []
    for row in snapshot.rows(f"SELECT track_id, title, artist FROM mcta_recordings WHERE {LIVE}"):
        known = words_of(" ".join(filter(None, row)))
        whole = "".join(known)
        if words and all(word in whole for word in words):
            title, parts = words_of(row[1] or row[0]), sum(word not in known for word in words)
            found.append((parts, sum(word not in words for word in title), -len(title), Named(*row)))
    return [track for *_, track in sorted(found)[:n]]


def tracks_by(snapshot: Snapshot, artist: str) -> list[Named]:
    """Those with most listeners."""
    best = f"SELECT code FROM mcta_best_tracks WHERE {LIVE} AND artist = :artist ORDER BY rank"
    snapshot.learn_songs(codes := [code for (code,) in snapshot.rows(best, artist=artist)])
    return [Named(r.track_id, r.title, r.artist) for r in (snapshot.recordings[code] for code in codes)]


def blocked_tracks(snapshot: Snapshot) -> list[Named]:
    return [Named(*row) for row in snapshot.rows(BLOCKED)]
