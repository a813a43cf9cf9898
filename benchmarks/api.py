"""Publish made-up lists, then load the list and radio routes with wrk, on SQLite and on PostgreSQL.

    python -m benchmarks.api [--listeners 100000] [--seconds 10] [--workers 1 2] [--only sqlite]

A third of the tracks are explicit and a quarter are restricted by country. wrk and PostgreSQL share the
cores. Each load is measured on its second run, when the server has learnt the tracks that are asked for.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from mcta_tasks.model.together import Neighbours
from mcta_tasks.serving.contents import Contents
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.items import pack
from mcta_tasks.serving.staging import stage
from mcta_tasks.serving.versions import go_live
from tests.servers import Postgres, free_port, wait_until

TRACKS, EACH, HEARD, CHUNKS, REQUESTS = 12_000, 10, 300, 10, 50_000
"""An artist has EACH tracks, and a listener has HEARD so many."""
RANDOM = np.random.default_rng(1)
RULES = {"length": 50, "artist_cap": 3, "for_you_artist_cap": 3}
FILTERS = {"country": "DE", "explicit": False}
SCRIPT = """
init = function(args)
    requests, at = {}, 0
    for line in io.lines(args[1]) do
        local path, body = line:match("(%S+) ?(.*)")
        local json = {["Content-Type"] = "application/json"}
        table.insert(requests, body == "" and wrk.format("GET", path) or wrk.format("POST", path, json, body))
    end
    at = args[2] * #requests / 2
end
request = function() at = at % #requests + 1; return requests[at] end
"""


def around(centres, count, spread):
    """Tracks near these, as one taste or one album is."""
    return (np.asarray(centres)[:, None] + RANDOM.integers(-spread, spread, (len(centres), count))) % TRACKS


def linked(tracks, top=1.0):
    scores = np.tile(top / np.arange(1, tracks.shape[1] + 1) ** 0.7, len(tracks))
    return Neighbours(np.arange(len(tracks) + 1) * tracks.shape[1], tracks.ravel(), scores)


def packed(tracks, reasons=0):
    items = pack(tracks.ravel(), np.ravel(reasons), 0, linked(tracks).weight).reshape(tracks.shape)
    return [row.tobytes() for row in items]


def chunk(users):
    ids, taste = [f"u{user}" for user in users], np.array(users) % TRACKS
    lists = pl.concat(
        pl.DataFrame(
            {"user_id": ids, "list": name, "items": packed(around(taste, n, 500), 1 + around(taste, n, 500))}
        )
        for name, n in {"for_you": 50, "discover": 50, "mix_1": 25, "mix_2": 25}.items()
    ).with_columns(key=1, name=pl.lit("A mix"), size=pl.lit(None, pl.Int64), share=0.1, age=3.0, fade=0.03)
    songs = {"barred": 10, "shunned": 0, "heard": HEARD}
    profiles = {name: [r.tobytes() for r in around(taste, n, 500).astype("<i4")] for name, n in songs.items()}
    return lists, pl.DataFrame({"user_id": ids, **profiles})


def contents(listeners):
    numbers, track = np.arange(TRACKS), pl.col("track")
    tracks = pl.DataFrame({"track": numbers}).with_columns(artist=pl.format("Artist {}", track // EACH))
    album = (numbers[:, None] // EACH * EACH) + (numbers[:, None] + np.arange(1, EACH)) % EACH
    artists = [
        (f"Artist {a}", rank, f"Artist {(a + rank) % (TRACKS // EACH)}", 0.5)
        for a in range(TRACKS // EACH)
        for rank in range(1, 21)
    ]
    return Contents(
        as_of=date(2025, 1, 1),
        run="benchmark",
        settings="benchmark",
        report={"rules": RULES},
        chunks=(chunk(range(first, listeners, CHUNKS)) for first in range(CHUNKS)),
        recordings=tracks.with_columns(
            **dict.fromkeys(["artist_id", "album", "isrc"], pl.lit(None, pl.String)),
            track_id=pl.format("t{}", track),
            title=pl.format("Track number {}", track),
            performer="artist",
            work=pl.lit(None, pl.Int64),
            available=True,
            explicit=track % 3 == 0,
            territories=pl.when(track % 4 == 1).then(pl.lit("US|CA")),
            release_date=pl.lit(None, pl.Date),
        ),
        phrases=pl.DataFrame(
            {
                "phrase": range(TRACKS + 1),
                "text": ["", *(f"Because you play track {n}" for n in numbers)],
                "names": [None, *range(TRACKS)],
                "otherwise": "Like what you play",
            }
        ),
        trending=packed(RANDOM.permutation(TRACKS)[None, :1000])[0],
        similar_tracks=linked(np.c_[album, around(numbers, 15, 200)]),
        next_tracks=linked(np.c_[album[:, :6], around(numbers, 6, 200)], top=0.3),
        similar_artists=pl.DataFrame(artists, ["artist", "rank", "neighbour", "cosine"], orient="row"),
        artist_tracks=tracks.select("artist", rank=track % EACH + 1, recording=track),
    )


def loads(listeners):
    """By name, a line for each request. A radio's has a listener, five plays and a skip."""
    users = RANDOM.integers(listeners, size=REQUESTS).tolist()
    sessions = [[f"t{track}" for track in row] for row in around(users, 6, 30).tolist()]
    bodies = [
        {"user_id": f"u{u}", "tracks": s[1:], "skipped": s[:1]} for u, s in zip(users, sessions, strict=True)
    ]
    lists = [f"/v1/users/u{user}/recommendations" for user in users]
    return {
        "list": lists,
        "list, filtered": [f"{path}?country=DE&explicit=false" for path in lists],
        "radio": [f"/v1/recommendations {json.dumps(body)}" for body in bodies],
        "radio, filtered": [f"/v1/recommendations {json.dumps(body | FILTERS)}" for body in bodies],
    }


@contextmanager
def database(kind, folder):
    if kind == "sqlite":
        yield f"sqlite:///{folder}/serving.db"
    else:
        with Postgres.running() as postgres:
            yield postgres.new_database()


@contextmanager
def server(url, workers):
    options = ["--port", str(port := free_port()), "--workers", str(workers), "--set", f"serving.url={url}"]
    command, address = [sys.executable, "-m", "mcta_tasks", "serve", *options], f"http://127.0.0.1:{port}"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: httpx.get(f"{address}/health").is_success)
            yield address
        finally:
            process.terminate()


def measure(address, folder, lines, connections, seconds):
    Path(folder, "load.lua").write_text(SCRIPT)
    Path(folder, "requests").write_text("\n".join(lines))
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--latency", "-s", "load.lua"]
    for half in "01":
        output = subprocess.check_output(
            ["wrk", *options, address, "--", "requests", half], text=True, cwd=folder
        )
    rate, p90, p99 = (
        re.search(rf"{name}\s+(\S+)\n", output)[1] for name in ("Requests/sec:", " 90%", " 99%")
    )
    errors = "; ".join(re.findall(r"(?:Non-2xx|Socket errors).*", output)) or "none"
    return f"{float(rate):,.0f} | {p90} | {p99} | {errors}"


def main(listeners, seconds, workers, only, folder):
    requests = loads(listeners)
    print("| Database | Workers | Route | Connections | A second | p90 | p99 | Errors |\n" + "|---" * 8 + "|")
    for kind in [only] if only else ["sqlite", "postgresql"]:
        with database(kind, folder) as url:
            started = time.perf_counter()
            go_live(db := Database(url), stage(db, contents(listeners)))
            print(f"Made and published in {time.perf_counter() - started:.0f} s.", file=sys.stderr)
            for count in workers:
                with server(url, count) as address:
                    for name, lines in requests.items():
                        connections = 6 if name.startswith("radio") else 32
                        figures = measure(address, folder, lines, connections, seconds)
                        print(f"| {kind} | {count} | {name} | {connections} | {figures} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--listeners", type=int, default=100_000)
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--only", choices=["sqlite", "postgresql"])
    with tempfile.TemporaryDirectory(prefix="mcta-") as folder:
        main(**vars(parser.parse_args()), folder=folder)
