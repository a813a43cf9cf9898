"""Publish made-up lists, then load the list endpoint with wrk beside an empty FastAPI route.

    python benchmarks/api.py [--url postgresql://…/an_empty_database] [--listeners 100000] [--seconds 10]

The empty route has a server of its own, with the same options and none of mcta's middleware.
"""

import argparse
import multiprocessing
import re
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import polars as pl
from fastapi import FastAPI

from mcta_tasks.serving.contents import Contents
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.items import FIELDS, FULL_SCORE
from mcta_tasks.serving.staging import stage
from mcta_tasks.serving.versions import go_live, list_versions, prune_versions
from mcta_tasks.settings import Settings
from mcta_tasks.web.server import run_server

TRACKS, CHUNKS = 12_000, 10
RANDOM = np.random.default_rng(1)


def packed_lists(count, length):
    items = np.zeros((count, length), FIELDS)
    items["track"], items["reason"] = RANDOM.integers(1, TRACKS, (2, count, length))
    items["score"] = np.linspace(FULL_SCORE, 0, length)
    return [row.tobytes() for row in items]


def chunk(users):
    """Two lists of 50 tracks and two or three mixes of 25 for each listener."""
    taste = {"name": pl.lit("A made-up mix"), "size": 9, "share": 0.1, "age": 3.0, "fade": 0.03}
    frames = []
    for name in ("for_you", "discover", "mix_1", "mix_2", "mix_3"):
        ids, is_mix = [f"u{user}" for user in users[:: 2 if name == "mix_3" else 1]], name.startswith("mix")
        frame = pl.DataFrame(
            {"user_id": ids, "list": name, "items": packed_lists(len(ids), 25 if is_mix else 50)}
        )
        frames.append(frame.with_columns(**taste) if is_mix else frame)
    return pl.concat(frames, how="diagonal")


def publish(db, day, chunks):
    track = pl.DataFrame({"track": range(TRACKS)})
    contents = Contents(
        as_of=date(2025, 1, day),
        run=f"benchmark-{day}",
        settings="benchmark",
        report={},
        lists=chunks,
        tracks=track.with_columns(
            track_id=pl.format("t{}", "track"),
            title=pl.format("Track number {}", "track"),
            artist=pl.format("Artist {}", pl.col("track") // 10),
        ),
        phrases=track.select(
            phrase="track",
            text=pl.when(pl.col("track") > 0)
            .then(pl.format("Because you play track {}", "track"))
            .fill_null(""),
        ),
        trending=packed_lists(1, 50)[0],
        similar_tracks=track.with_columns(items=pl.Series(packed_lists(TRACKS, 20))),
        similar_artists=pl.DataFrame({"artist": "a", "rank": 1, "neighbour": "b", "cosine": 0.5}),
        artist_tracks=pl.DataFrame({"artist": "b", "rank": 1, "track": 1}),
    )
    with timed(f"publish version {day}"):
        go_live(db, stage(db, contents))


@contextmanager
def timed(what):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    print(f"{what:<28}{time.perf_counter() - wall:8.2f} s   ({time.process_time() - cpu:.2f} s of CPU here)")


def serve(url, port, is_empty):
    async def nothing():
        return {}

    empty = FastAPI()
    empty.get("/v1/users/{user_id}/recommendations")(nothing)
    run_server(Settings().changed({"serving.url": url, "serving.port": port}), empty if is_empty else None)


@contextmanager
def server(url, is_empty):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    process = multiprocessing.get_context("spawn").Process(target=serve, args=(url, port, is_empty))
    process.start()
    try:
        while process.is_alive():
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        process.join()


def load(label, address, script, n, seconds, meanwhile=lambda: None):
    command = ["wrk", "-t1", "-c32", f"-d{seconds}s", "--latency", "-s", script, address, "--", str(n)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
        meanwhile()
        output = wrk.communicate()[0]
    rate, p99 = float(re.search(r"Requests/sec:\s+(\S+)", output)[1]), re.search(r"99%\s+(\S+)", output)[1]
    errors = "; ".join(re.findall(r"(?:Non-2xx|Socket errors).*", output)) or "no errors"
    print(f"{label:<28}{rate:8.0f} a second   p99 {p99}   {errors}")
    return rate


def main(url, listeners, seconds, folder):
    url = url or f"sqlite:///{folder}/serving.db"
    if list_versions(db := Database(url)):
        raise SystemExit("This database has versions already. Give an empty one.")
    script = Path(folder, "listeners.lua")
    script.write_text(
        "init = function(args) n = args[1] end\nrequest = function() return wrk.format('GET', "
        f"'/v1/users/u' .. math.random(0, {listeners - 1}) .. '/recommendations?n=' .. n) end"
    )
    chunks = [chunk(range(start, listeners, CHUNKS)) for start in range(CHUNKS)]
    for day in (1, 2):
        publish(db, day, chunks)
    with server(url, is_empty=True) as empty, server(url, is_empty=False) as real:
        load("warming up", real, script, 50, 2)
        base = load("empty route", empty, script, 10, seconds)
        for n in (10, 50):
            print(f"{load(f'list of {n}', real, script, n, seconds) / base:36.2f} of the empty route")
        load("list of 10, publishing", real, script, 10, seconds, lambda: publish(db, 3, chunks))
    with timed("prune one version"):
        prune_versions(db, datetime.now(UTC))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url")
    parser.add_argument("--listeners", type=int, default=100_000)
    parser.add_argument("--seconds", type=int, default=10)
    with tempfile.TemporaryDirectory(prefix="mcta-") as folder:
        main(**vars(parser.parse_args()), folder=folder)
