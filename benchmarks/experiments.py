"""Whether an experiment's read-out can be trusted.

python benchmarks/experiments.py splits LOGS    identical arms of a real log, read daily for two weeks
python benchmarks/experiments.py reacting       made-up listeners who play what they are served
python benchmarks/experiments.py cost DATA      what an arm that changes only `lists` adds to a day
"""

from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from shutil import copytree
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import typer
from measure import mcta_run

from mcta_tasks.demo.catalogue import ALBUM_LENGTH, ALBUMS_BY_ARTIST, GENRES, invent_tracks
from mcta_tasks.engine.arms import are_in
from mcta_tasks.engine.build import make
from mcta_tasks.engine.start import start_run
from mcta_tasks.operations.experiments.measures import DAYS_BEFORE, measures_of, sums_over
from mcta_tasks.operations.experiments.read_out import row_of, sentences_of
from mcta_tasks.operations.experiments.readings import read_experiment
from mcta_tasks.operations.publish import run_day
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.experiments import Reading
from mcta_tasks.serving.frames import sample_lists
from mcta_tasks.serving.versions import current_version
from mcta_tasks.settings import settings_of
from mcta_tasks.settings.experiment import Experiment
from mcta_tasks.steps import STEPS

TODAY = datetime.now(UTC).date()
GAIN, SHORT_LIST, FROM_LISTS = 0.05, 30, 0.8
app = typer.Typer()


@app.command()
def splits(logs: Path, count: int = 200, days: int = 14):
    """How many splits ever show a result on plays, in the log's last days. Every one is false."""
    with TemporaryDirectory() as home:
        settings = settings_of({"home": home, "logs.path": str(logs), "engine.kind": "inline"})
        run = start_run(STEPS, settings, None, TODAY)
        make(run, ["ingest"], lambda job: None, lambda: None)
        served, found = [run.as_of - timedelta(days - n) for n in range(days)], set()
        for n in range(1, days + 1):
            chunks = [measures_of(run, chunk, served[0], served[:n]) for chunk in range(run.chunks)]
            user_ids = pl.concat(ids for ids, _ in chunks)
            plays = np.concatenate([measures["plays"] for _, measures in chunks], axis=1)
            for share, split in ((share, split) for share in (0.5, 0.1) for split in range(count)):
                trial = Experiment(name=f"split-{split}", arms={"same": {"share": share}})
                sums = {
                    arm: {"plays": sums_over(*plays[:, are_in(trial, arm, user_ids)])} for arm in trial.shares
                }
                row = row_of(
                    Reading(experiment=trial, began=served[0], days=served[:n], sums=sums), "same", "plays"
                )
                found |= {(share, split)} if row.low > 0 or row.high < 0 else set()
    false = Counter(share for share, _ in found)
    for share in (0.5, 0.1):
        print(
            f"Share {share} of {len(user_ids)} listeners: {false[share]} of {count} splits ever had a result."
        )


class Audience:
    """Each has three genres, favourite artists and an appetite, which a short `for_you` raises by GAIN."""

    def __init__(self, size, seed):
        self.random = random = np.random.default_rng(seed)
        self.ids, self.tracks = [f"listener-{n}" for n in range(size)], invent_tracks(6, random)
        by_artist = ALBUM_LENGTH * ALBUMS_BY_ARTIST
        genres = random.permuted(np.tile(np.arange(len(GENRES)) < 3, (size, 1)), axis=1) + 0.02
        artists = random.gamma(0.8, size=(size, len(self.tracks) // by_artist))
        liking = genres.repeat(len(self.tracks) // len(GENRES), axis=1) * artists.repeat(by_artist, axis=1)
        self.liking = liking * random.lognormal(0, 0.8, len(self.tracks))
        self.appetite, self.habit = random.gamma(4, 3, size), random.uniform(0.6, 1, size)

    def listen(self, day, lists):
        """Most tracks are tried from a list, the top ones more often. After a skip they choose their own."""
        random, rows, track_ids = self.random, [], self.tracks["track_id"].to_list()
        numbers = {track: n for n, track in enumerate(track_ids)}
        for user in np.flatnonzero(random.random(len(self.ids)) < self.habit):
            own, liking = lists.get(self.ids[user], {}), self.liking[user]
            wanted = self.appetite[user] * (1 + GAIN * (len(own.get("for_you", ())) == SHORT_LIST))
            start, events = datetime.combine(day, time(random.integers(6, 18)), UTC), []
            for chosen in random.choice(len(liking), random.poisson(wanted), p=liking / liking.sum()):
                if own and random.random() < FROM_LISTS:
                    name = random.choice(list(own))
                    track = own[name][(random.geometric(0.15) - 1) % len(own[name])]
                    liked = random.random() < liking[numbers[track]] / (liking[numbers[track]] + 0.3)
                    events.append((track, "play" if liked else "skip", name))
                    if liked:
                        continue
                events.append((track_ids[chosen], "play", "search"))
            rows += [(self.ids[user], start + timedelta(minutes=4 * n), *e) for n, e in enumerate(events)]
        return pl.DataFrame(rows, ["user_id", "timestamp", "track_id", "event", "source"], orient="row")


@app.command()
def reacting(listeners: int = 1000, days: int = 30, seed: int = 0):
    """Real runs, day after day, on a made-up log. The arm `short` has a planted gain."""
    audience, first = Audience(listeners, seed), date(2025, 3, 3)
    arms = {"short": {"share": 0.5, "set": {"lists.length": SHORT_LIST}}}
    with TemporaryDirectory() as folder:
        (logs := Path(folder, "logs")).mkdir()
        audience.tracks.write_csv(tracks := Path(folder, "tracks.csv"))
        places = {"home": Path(folder, "home"), "logs.path": str(logs), "logs.tracks": str(tracks)}
        settings = settings_of(places | {"experiment.name": "planted", "experiment.arms": arms})
        db, lists = Database(settings.database_url), {}
        print(
            "Made-up listeners. In the top tens of for_you, then discover: distinct tracks, artists in each."
        )
        for day in (first + timedelta(n) for n in range(-DAYS_BEFORE, days)):
            if day >= first:
                run_day(settings, day, TODAY)
                served = sample_lists(db, current_version(db), audience.ids).sort("rank")
                for user, name, own in served.group_by("user_id", "list").agg("track_id").sort("list").rows():
                    lists.setdefault(user, {})[name] = own
                print(
                    day, *(variety(served.filter(list=n), audience.tracks) for n in ("for_you", "discover"))
                )
            audience.listen(day, lists).write_parquet(logs / f"{day}.parquet")
            lists.clear()
        reading = read_experiment(settings, TODAY)
    print(*sentences_of(reading), sep="\n")
    row, truth = row_of(reading, "short", "plays"), GAIN * days * (audience.appetite * audience.habit).mean()
    print(
        f"Planted: {truth:+.1f} plays. Found: {row.difference:+.1f}, from {row.low:+.1f} to {row.high:+.1f}."
    )


def variety(served, tracks):
    top = served.filter(pl.col("rank") <= 10).join(tracks, on="track_id")
    artists = top.group_by("user_id").agg(pl.n_unique("artist"))["artist"].mean()
    return f"{top['track_id'].n_unique():6} {artists:4.1f}"


@app.command()
def cost(data: Path, as_of: str = "2007-11-01", repeats: int = 3):
    """Each time on a copy of a home that served the day before, so the day includes a reading."""
    arm = 'experiment.arms={bold = {share = 0.1, set = {"lists.new_artists" = 6}}}'
    yesterday, seconds = str(date.fromisoformat(as_of) - timedelta(1)), []
    for options in ((), ("--set", "experiment.name=cost", "--set", arm)):
        with TemporaryDirectory() as folder:
            mcta_run(data, f"{folder}/home", yesterday, *options)
            homes = (copytree(f"{folder}/home", f"{folder}/{n}") for n in range(repeats))
            seconds.append(median(mcta_run(data, home, as_of, *options).seconds for home in homes))
    print(f"A day: {seconds[0]:.1f} s. With an arm: {seconds[1]:.1f} s, {seconds[1] / seconds[0] - 1:+.0%}.")


if __name__ == "__main__":
    app()
