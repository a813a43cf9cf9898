"""Small editions made by hand. Track n has the id `tn`, and phrase 1 with phrase 2 is the usual reason."""

import struct
from dataclasses import replace
from datetime import date
from itertools import chain

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.model.arrays import starts_of
from mcta_tasks.model.together import Neighbours
from mcta_tasks.serving.contents import Contents
from mcta_tasks.serving.staging import stage
from mcta_tasks.serving.versions import go_live

LISTS = {"user_id": pl.String, "list": pl.String, "items": pl.Binary, "name": pl.String, "size": pl.UInt32}
LISTS |= dict.fromkeys(["share", "age", "fade"], pl.Float32) | {"key": pl.UInt32}
TRACKS = 300
ODD_ID = "ac/dc ü?#% 周"
TITLES = {1: "<b>x</b>", 2: "=1+1", 3: 'Say "é", \\ 周'}
GATE = {"step": "ingest", "table": "events", "check": "thin_day", "value": 0.4321, "expected": "at least 0.5"}
REPORT = {
    "steps": [{"name": "ingest", "seconds": 2.5, "rows": 12345, "reused": False}],
    "gates": [GATE | {"verdict": "warned", "advice": "Look at <logs>."}],
    "notes": [],
}


def pack(tracks, reason=1, also=2):
    """Scores fall by a fifth from 1, down to 0."""
    scores = (max(65535 - 13107 * place, 0) for place in range(len(tracks)))
    return b"".join(struct.pack("<IIIH", t, reason, also, s) for t, s in zip(tracks, scores, strict=True))


def links(linked):
    """From some tracks to their recordings, with the scores of `pack`."""
    own = [linked.get(track, []) for track in range(max(linked) + 1)]
    scores = [max(1 - place / 5, 0) for some in own for place in range(len(some))]
    return Neighbours(starts_of([len(some) for some in own]), np.int32([*chain(*own)]), np.float32(scores))


def lists_of(user, shift=0):
    return [
        (user, "for_you", pack([1 + shift, 2 + shift, 3 + shift, 299])),
        (user, "discover", pack([10, 11, 12], also=0)),
        (user, "mix_1", pack([20, 21]), "Abba & <i>friends</i>", 12, 0.5, 10, 0.0625, 0x5F3A),
    ]


def frame(rows):
    """A row may stop after its items."""
    return pl.DataFrame(
        [(*row, *[None] * (len(LISTS) - len(row))) for row in rows], schema=LISTS, orient="row"
    )


def profiles_of(rows):
    """From each listener to their arm, and lists of the tracks in `barred`, `shunned` and `heard`."""
    songs = {
        name: [struct.pack(f"<{len(row.get(name, []))}i", *row.get(name, [])) for row in rows.values()]
        for name in ("barred", "shunned", "heard")
    }
    columns = {"user_id": list(rows), **songs, "arm": [row.get("arm") for row in rows.values()]}
    return pl.DataFrame(columns, tables.PROFILES.schema | {"arm": pl.String})


def contents(day=1, run=None, shift=0, users=("007", "7", ODD_ID), **changes):
    solo = [("solo", "for_you", pack([5])), ("solo", "discover", b"")]
    numbers, rows = range(TRACKS), [row for user in users for row in lists_of(user, shift)]
    frames = changes.pop("lists", [frame(rows), frame([]), frame(solo)])
    profiles = profiles_of(changes.pop("profiles", {}))
    made = Contents(
        as_of=date(2025, 3, day),
        run=run or f"run-{day}",
        settings="default",
        report={"steps": [], "gates": [], "notes": []},
        chunks=((lists, profiles) for lists in frames),
        recordings=pl.DataFrame(
            {
                "track": numbers,
                "track_id": [f"t{n}" for n in numbers],
                "title": [TITLES.get(n, f"Title {n}") if n != 299 else None for n in numbers],
                "artist": [["ABBA", "AC/DC", "Björk"][n % 3] if n != 299 else None for n in numbers],
            }
        ).with_columns(
            *(pl.lit(None, kind).alias(name) for name, kind in tables.RIGHTS.items()),
            **dict.fromkeys(["artist_id", "album", "isrc"], pl.lit(None, pl.String)),
            performer="artist",
            work=pl.lit(None, pl.Int64),
        ),
        phrases=pl.DataFrame(
            {"phrase": range(4), "text": ["", "You play it", ", a lot", "Popular now"]}
        ).with_columns(names=pl.lit(None, pl.Int64), otherwise=pl.lit(None, pl.String)),
        trending=pack([30, 1, 31, 32], reason=3, also=0),
        similar_tracks=links({1: [2, 40, 41], 2: [1, 41, 42]}),
        next_tracks=links({50: [51, 52]}),
        similar_artists=pl.DataFrame(
            [("ABBA", 1, "Björk", 0.5), ("ABBA", 2, "AC/DC", 0.25), ("AC/DC", 1, "ABBA", 0.25)],
            schema=["artist", "rank", "neighbour", "cosine"],
            orient="row",
        ),
        artist_tracks=pl.DataFrame(
            {"artist": ["ABBA", "AC/DC", "AC/DC", "Björk"], "rank": [1, 1, 2, 1], "recording": [0, 1, 4, 2]}
        ),
    )
    return replace(made, **changes)


def forgotten(digests, user_ids):
    return [user for user in user_ids if digest(user) in digests]


def digest(user):
    return user.encode().hex()


def publish(db, *arguments, **options):
    version = stage(db, contents(*arguments, **options), forgotten)
    go_live(db, version)
    return version
