"""What listeners get, from logs to published rows."""

import json
import math
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

from mcta_tasks import tables
from mcta_tasks.demo.logs import write_demo_logs
from mcta_tasks.engine import calendar
from mcta_tasks.model import embedding
from mcta_tasks.operations.publish import begin, publish
from mcta_tasks.settings import load_settings
from mcta_tasks.steps import arrays, train

AS_OF = date(2025, 3, 6)
MIDNIGHT = datetime(2025, 3, 6, tzinfo=UTC)


def rows(user, tracks, days_ago, event="play", minutes=4):
    start = MIDNIGHT - timedelta(days_ago)
    return [(user, track, start + timedelta(minutes=minutes * n), event) for n, track in enumerate(tracks)]


class World:
    """Made-up listeners, and beside them one for each cold case."""

    def __init__(self, folder):
        self.folder = folder
        write_demo_logs(folder, AS_OF + timedelta(3), listeners=160, days=80)
        log = pl.read_parquet(folder / "logs").select("user_id", "track_id", "timestamp", "event")
        self.tracks = pl.read_csv(folder / "tracks.csv", infer_schema=False)
        self.unavailable = set(
            self.tracks.filter(pl.col("available").str.to_lowercase() == "false")["track_id"]
        )
        heard = log.filter(pl.col("timestamp") < MIDNIGHT, ~pl.col("track_id").is_in(self.unavailable))
        self.hits = hits = (
            heard["track_id"].value_counts().sort("count", "track_id")["track_id"][-40:].to_list()
        )
        fans = heard.filter(track_id=hits[0])["user_id"].unique().sort()[:8]
        promotion = [track for hit in (hits + hits)[:50] for track in (hit, "promoted")]
        extra = [
            *rows("one-play", hits[:1], 2),
            *rows("long-gone", hits[-3:], 500),
            *rows("finisher", hits[:2] * 3, 3),
            *rows("skipper", hits[:2] * 3, 3),
            *rows("skipper", hits[:1] * 4, 1, "skip"),
            *(row for fan in fans for row in rows(fan, [hits[0], "just-out", hits[0]], 1.5)),
            *(row for n in range(20) for row in rows(f"new-{n}", promotion, 2.5)),
            *(row for bot in "abcde" for row in rows(f"bot-{bot}", ["pushed", hits[0]] * 2160, 6, minutes=2)),
        ]
        self.log = pl.concat([log, pl.DataFrame(extra, log.schema, orient="row")])
        self.run, self.lists = self.publish("plain", [self.log])

    def publish(self, name, files, *sets):
        folder = self.folder / name
        (folder / "logs").mkdir(parents=True)
        for n, file in enumerate(files):
            file.write_parquet(folder / "logs" / f"{n}.parquet")
        paths = [f"home={folder}/home", f"logs.path={folder}/logs", f"logs.tracks={self.folder}/tracks.csv"]
        run = begin(load_settings([*paths, "engine.kind=inline", *sets]), AS_OF, AS_OF)
        publish(run)
        with closing(sqlite3.connect(folder / "home" / "serving.db")) as database:
            query = "SELECT user_id, list, rank, track_id, score, reason FROM recommendations"
            return run, pl.read_database(query, database).sort("user_id", "list", "rank")

    def list_of(self, user, name):
        return self.lists.filter(user_id=user, list=name)

    @property
    def past(self):
        return self.log.filter(pl.col("timestamp") < MIDNIGHT)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("world"))


def test_the_rankers_are_trained_on_days_before_the_latest_monday(world):
    assert set(world.run.read(tables.RANKERS)["name"]) == {"familiar", "new"}
    assert world.run.job("train").run.as_of == date(2025, 3, 3)


def test_lists_do_not_depend_on_row_order_files_chunks_workers_or_later_events(world):
    shuffled = world.past.sample(fraction=1, shuffle=True, seed=1)
    files = [shuffled[:9000], shuffled[9000:30000], shuffled[29000:]]  # two of them overlap
    sets = "engine.kind=processes", "engine.workers=3", "engine.chunk_events=12000"
    assert world.publish("shuffled", files, *sets)[1].equals(world.lists)


def test_the_samples_of_a_large_log_do_not_depend_on_chunks(world, monkeypatch):
    monkeypatch.setattr(arrays, "SAMPLE_EVENTS", 20_000)
    monkeypatch.setattr(arrays, "SAMPLE_EVENTS_PER_TRACK", 1)
    monkeypatch.setattr(embedding, "SMALL_LOG", 0)
    monkeypatch.setattr(train, "TRAINING_EVENTS", 30_000)
    sets = "embedding.sightings=60", "embedding.passes=10"
    few, many = (
        world.publish(f"s{n}", [world.log], *sets, f"engine.chunk_events={n}")[1] for n in (10**6, 9000)
    )
    assert few.equals(many) and not few.equals(world.lists)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_lists_are_full_and_keep_the_rules(world, preset):
    lists = world.lists if preset == "default" else world.publish(preset, [world.log], "preset=paper")[1]
    sizes = lists.filter(pl.col("list").is_in(["for_you", "discover"])).group_by("user_id", "list").len()
    assert len(sizes) == 2 * world.past["user_id"].n_unique() and set(sizes["len"]) == {50}

    opinions = world.past.filter(pl.col("event").is_in(["like", "unlike", "dislike", "undislike"]))
    rejected = opinions.sort("timestamp").unique(["user_id", "track_id"], keep="last")
    rejected = rejected.filter(pl.col("event").is_in(["unlike", "dislike"]))
    assert len(rejected) and lists.join(rejected, on=["user_id", "track_id"]).is_empty()
    assert lists.filter(list="discover").join(world.past, on=["user_id", "track_id"]).is_empty()
    assert world.unavailable and not world.unavailable & set(lists["track_id"])
    assert lists.select((pl.col("score").diff().over("user_id", "list") <= 0).all()).item()
    assert lists["reason"].str.len_chars().min() > 10


def test_no_list_has_an_artist_four_times_in_any_ten_or_three_times_together(world):
    lists = world.lists.join(world.tracks, on="track_id").sort("user_id", "list", "rank")
    places = lists.group_by("user_id", "list", "artist").agg("rank")["rank"]
    assert places.list.eval(pl.element().diff(3)).list.min().min() == 10
    assert places.list.eval(pl.element().diff(2)).list.min().min() == 3


def test_impressions_rest_a_new_track_and_never_count_as_listening(world):
    ignored = world.list_of("listener-001", "discover")["track_id"][:3]
    shown = [
        row
        for ago in (1, 2, 3)
        for row in rows("listener-001", [*ignored, "never-played"], ago, "impression")
    ]
    files = [
        world.log,
        pl.DataFrame([*shown, *rows("looker", ignored, 1, "impression")], world.log.schema, orient="row"),
    ]
    lists = world.publish("impressions", files)[1]
    rotating = (pl.col("user_id") == "listener-001") & pl.col("list").is_in(["discover", "new_artists"])
    assert not set(ignored) & set(lists.filter(rotating)["track_id"])
    assert lists.filter(~rotating).equals(world.lists.filter(~rotating))


def test_no_reason_shows_an_id_or_names_an_artist_for_four_of_a_discover_top_ten(world):
    assert not world.lists["reason"].str.contains_any(["just-out", "promoted", "pushed", "track-"]).any()
    named = (
        pl.col("reason").str.extract("(?:” by|listen to|More from|fans of|New from) ([^,]*)").alias("named")
    )
    top = world.lists.filter(pl.col("rank") <= 10, list="discover").with_columns(named).drop_nulls("named")
    assert top.group_by("user_id", "named").len()["len"].max() == 3


def test_mixes_hold_familiar_and_new_tracks_and_share_none(world):
    mixes = world.lists.filter(pl.col("list").str.starts_with("mix_"))
    assert set(mixes["list"]) <= {f"mix_{n}" for n in range(1, 7)}
    assert mixes.group_by("user_id").agg(pl.col("list").n_unique())["list"].median() >= 2
    assert not mixes.select("user_id", "track_id").is_duplicated().any()
    known = mixes.join(world.past, on=["user_id", "track_id"], how="semi")
    assert 0.3 < len(known) / len(mixes) < 0.7


def test_reasons_are_true(world):
    plays = world.past.filter(event="play").join(world.tracks, on="track_id", how="left")
    month = (
        plays.filter(pl.col("timestamp") >= MIDNIGHT - timedelta(30)).group_by("user_id", "track_id").len()
    )
    said = world.lists.with_columns(
        times=pl.col("reason").str.extract(r"^You played this (\d+) times in the last month").cast(int),
        title=pl.col("reason").str.extract("^Because you played “(.*)” by"),
        artist=pl.col("reason").str.extract(
            "^(?:Because you listen to|More from) (.*?)(?: and .*|, whom.*)?$"
        ),
    )
    counted = said.drop_nulls("times").join(month, on=["user_id", "track_id"], how="left").fill_null(0)
    assert len(counted) > 500 and (counted["times"] >= 3).all() and (counted["times"] == counted["len"]).all()
    assert said["title"].count() > 500
    assert said.drop_nulls("title").join(plays, on=["user_id", "title"], how="anti").is_empty()
    heard = world.past.join(world.tracks, on="track_id").select(
        "user_id", pl.col("artist").str.split(" and ").list[0]
    )
    assert said["artist"].count() > 100
    assert said.drop_nulls("artist").join(heard, on=["user_id", "artist"], how="anti").is_empty()


def test_one_play_is_enough_for_something_related(world):
    title = world.tracks.filter(track_id=world.hits[0])["title"].item()
    assert world.hits[0] in world.list_of("one-play", "for_you")["track_id"]
    assert title in world.list_of("one-play", "discover")["reason"][0]


def test_a_listener_from_before_the_window_gets_what_is_trending(world):
    assert set(world.lists.filter(user_id="long-gone")["reason"]) == {
        "Popular right now",
        "An artist whom many play",
    }
    assert set(world.hits[-3:]) & set(world.list_of("long-gone", "for_you")["track_id"])


def test_a_track_released_since_monday_is_recommended_and_has_a_vector(world):
    assert "just-out" in world.lists.filter(list="discover")["track_id"]
    track = world.run.read(tables.SONGS)["track_id"].index_of("just-out")
    assert world.run.read(tables.SONGS)["key"][track] not in world.run.read(tables.VECTORS)["key"]
    assert arrays.read_vectors(world.run)[track].any()


def test_skips_count_against_a_track(world):
    skipped, finished = (
        world.list_of(user, "for_you").filter(track_id=world.hits[0])["score"].item()
        for user in ("skipper", "finisher")
    )
    assert skipped < finished


def test_accounts_that_play_around_the_clock_push_nothing_on_others(world):
    reached = set(world.lists.filter(track_id="pushed")["user_id"])
    assert reached == {f"bot-{bot}" for bot in "abcde"}
    unscreened = world.publish("unscreened", [world.log], "score.screen_accounts=false")[1]
    assert "one-play" in unscreened.filter(track_id="pushed")["user_id"]


def test_new_accounts_push_nothing_on_others_and_get_lists_of_their_own(world):
    assert set(world.lists.filter(track_id="promoted")["user_id"]) == {f"new-{n}" for n in range(20)}


@pytest.mark.parametrize("name", ["for_you", "discover"])
def test_the_parts_of_a_score_add_up_to_the_published_one(world, mcta, name):
    top = world.list_of("listener-001", name).row(0, named=True)
    home = f"home={world.run.settings.home}"
    found = json.loads(mcta("explain", "listener-001", top["track_id"], "--json", "--set", home).stdout)
    assert 1 / (1 + math.exp(-sum(found["track"]["parts"].values()))) == pytest.approx(top["score"], abs=1e-4)
    assert {"list": name, "rank": 1, "reason": top["reason"]} in found["track"]["lists"]
    library = world.past.filter(user_id="listener-001", event="play")["track_id"].n_unique()
    for point in found["points"]:
        faded = math.exp(-0.001 * library / point["tracks"] * point["idle_days"])
        assert point["kept"] == pytest.approx(faded, abs=0.03)


def test_a_young_log_is_trained_as_of_the_day_itself():
    steady = {AS_OF - timedelta(n): 5_000 for n in range(1, 100)}
    young = {AS_OF - timedelta(n): 50_000 for n in range(1, 6)}
    assert calendar.model_day(steady, AS_OF) == date(2025, 3, 3)
    assert calendar.model_day(young, AS_OF) == AS_OF
