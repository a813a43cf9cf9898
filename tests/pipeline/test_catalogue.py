"""Songs, credits, rights and releases, from a tracks file to what is served."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
from fastapi.testclient import TestClient

from mcta_tasks.errors import Held
from mcta_tasks.operations.publish import run_day
from mcta_tasks.serving.reading import ListRequest, Reader
from mcta_tasks.serving.takedowns import block
from mcta_tasks.serving.versions import rollback
from mcta_tasks.web.server import create_app
from tests.pipeline.service import AS_OF, TODAY, database, day, demo, own_logs, published, service

ROW = pl.int_range(pl.len())


def demo_tracks():
    tracks = pl.read_csv(demo().parent / "tracks.csv", try_parse_dates=True)
    return tracks.with_columns(available=True, explicit=False, territories=pl.lit(None, pl.String))


def run(tracks, logs=None, as_of=AS_OF, **changes):
    tracks.write_csv("tracks.csv")
    settings = service(logs, logs__tracks=str(Path("tracks.csv").absolute()), **changes)
    run_day(settings, as_of, TODAY)
    return settings


def lists(settings):
    sql = """SELECT user_id, list, rank, r.track_id, reason, title, artist
        FROM recommendations r JOIN tracks t ON t.track_id = r.track_id ORDER BY 1, 2, 3"""
    rows = database(settings).rows(sql)
    return pl.DataFrame(map(tuple, rows), list(rows[0]._fields), orient="row")


def add_events(logs, *events):
    """Each is a listener, a track, an event and how many days ago."""
    midnight = datetime.combine(AS_OF, datetime.min.time(), UTC)
    rows = [
        (user, track, midnight - timedelta(ago, minutes=-5 * n), event)
        for n, (user, track, event, ago) in enumerate(events)
    ]
    pl.DataFrame(rows, ["user_id", "track_id", "timestamp", "event"], orient="row").write_csv(
        logs / "more.csv"
    )


def test_what_holds_for_a_recording_holds_for_its_song():
    logs, tracks = own_logs(), demo_tracks()
    for file in sorted(logs.iterdir())[::2]:
        pl.read_parquet(file).with_columns(pl.col("track_id") + "r").write_parquet(file)
    album = tracks["track_id"][:10]
    plays = [("fan", track + "r", "play", 3) for track in album[1:8]]
    add_events(logs, *plays, ("fan", album[0], "dislike", 2))
    again = tracks.with_columns(pl.col("track_id") + "r", pl.col("title") + " - 2011 Remaster", isrc=None)
    found = lists(run(pl.concat([tracks, again]), logs)).with_columns(
        song=pl.col("track_id").str.strip_suffix("r")
    )
    assert not found.select("user_id", "list", "song").is_duplicated().any()
    heard = pl.read_parquet(logs / "*.parquet").select(
        "user_id", song=pl.col("track_id").str.strip_suffix("r")
    )
    assert found.filter(list="discover").join(heard, on=["user_id", "song"]).is_empty()
    own = found.filter(user_id="fan")
    assert album[0] not in own["song"]
    assert set(own.filter(pl.col("song").is_in(album[1:8].implode()))["track_id"].str.tail(1)) == {"r"}


def test_a_featured_credit_counts_for_the_first_artist_and_dislikes_count_against_them():
    logs, tracks = own_logs(), demo_tracks()
    theirs = tracks["track_id"][:20]
    plays = [(user, track, "play", 6) for user in ("left", "came-back") for track in theirs[:8]]
    dislikes = [(user, track, "dislike", 4) for user in ("left", "came-back") for track in theirs[8:11]]
    add_events(logs, *plays, *dislikes, ("came-back", theirs[0], "play", 1))
    found = lists(run(tracks.with_columns(artist=pl.format("{} feat. Guest {}", "artist", ROW)), logs))
    found = found.with_columns(pl.col("artist").str.replace(" feat.*", ""))
    top = found.filter(pl.col("rank") <= 10, list="discover")
    assert top.group_by("user_id", "artist").len()["len"].max() == 3
    assert set(found.filter(artist=tracks["artist"][0])["user_id"]) & {"left", "came-back"} == {"came-back"}


def test_a_release_reaches_its_artists_listeners_on_its_day_and_labels_can_keep_it_out():
    tracks = demo_tracks()
    singles = tracks.unique("artist", keep="first", maintain_order=True).with_columns(
        track_id="new " + pl.col("artist"),
        title=pl.lit("Tonight"),
        release_date=AS_OF,
        isrc=None,
        labels=pl.lit("Single"),
    )
    both = pl.concat([tracks, singles])
    assert "Tonight" not in lists(run(both, as_of=day(-1)))["title"]
    found = lists(run(both)).filter(pl.col("rank") <= 10, list="new_releases", title="Tonight")
    plays = (
        pl.read_parquet(demo())
        .filter(event="play")
        .join(tracks, on="track_id")
        .group_by("user_id", "artist")
        .len()
    )
    leading = plays.filter(pl.col("len") == pl.max("len").over("user_id")).join(
        found, on=["user_id", "artist"], how="left"
    )
    assert (leading["reason"] == "New from " + leading["artist"]).fill_null(False).all()
    assert "Tonight" not in lists(run(both, lists__without_labels=["single"]))["title"]


def test_every_route_gives_ten_allowed_tracks_and_names_no_other(database_url):
    tracks = demo_tracks().with_columns(
        explicit=ROW % 3 == 0, territories=pl.when(ROW % 4 == 1).then(pl.lit("US|CA"))
    )
    settings = run(tracks, serving__url=database_url, lists__length=12, lists__mix_length=12)
    barred = tracks.filter(pl.col("explicit") | pl.col("territories").is_not_null())
    rights, seeds = {"country": "de", "explicit": False}, pl.read_parquet(demo())["track_id"][:60:6]
    with TestClient(create_app(settings), base_url="http://127.0.0.1") as client:
        replies = [
            client.post("/v1/recommendations", json={"tracks": [seed], **rights}).json() for seed in seeds
        ]
        replies += [client.get(f"/v1/tracks/{seed}/similar", params=rights).json() for seed in seeds]
        for user in ("nobody", *(f"listener-00{n}" for n in range(1, 10))):
            mixes, whole = (client.get(f"/v1/users/{user}/mixes", params=p).json() for p in (rights, {}))
            for mix, stored in zip(mixes["mixes"], whole["mixes"], strict=True):
                replies.append(mix | {"full": len(stored["items"])})  # an only mix may be made shorter
            for name in ("for_you", "discover"):
                replies.append(
                    client.get(f"/v1/users/{user}/recommendations", params=rights | {"list": name}).json()
                )
        artists = client.get(f"/v1/artists/{tracks['artist'][0]}/similar", params=rights).json()["items"]
    for items, full in ((reply["items"], reply.get("full", 10)) for reply in replies):
        assert [item["rank"] for item in items] == list(range(1, full + 1))
        assert sorted(items, key=lambda item: -item["score"]) == items
        assert not any(i["track_id"] in barred["track_id"] for i in items)
        assert not any(title in item["reason"] for item in items for title in barred["title"])
    named = {track["track_id"] for artist in artists for track in artist["tracks"]}
    assert named and named.isdisjoint(barred["track_id"])


def test_withdrawn_music_stays_out_after_a_rollback_and_a_broken_file_withdraws_nothing(database_url):
    tracks = demo_tracks()
    before = lists(settings := run(tracks, as_of=day(-1), serving__url=database_url))
    named = (
        before["reason"].str.extract("“(.*)”").drop_nulls().value_counts().sort("count", "reason")["reason"]
    )
    withdrawn, blocked = (tracks.filter(title=title).row(0, named=True) for title in named[-2:])
    run(tracks.with_columns(available=pl.col("track_id") != withdrawn["track_id"]), serving__url=database_url)
    with pytest.raises(Held, match="catalogue_withdrawn"):
        run(tracks.with_columns(available=ROW < 60), serving__url=database_url)
    rollback(database(settings))
    block(database(settings), [blocked["track_id"]])
    after, gone = lists(settings), [withdrawn["title"], blocked["title"]]
    assert after["track_id"].equals(before.filter(~pl.col("title").is_in(gone))["track_id"])
    assert not after["reason"].str.contains_any(gone).any()


def test_the_commands_take_a_country(mcta):
    tracks = demo_tracks().with_columns(
        explicit=ROW % 2 == 0, territories=pl.when(ROW % 3 == 0).then(pl.lit("US"))
    )
    run(tracks)
    allowed = set(tracks.filter(~pl.col("explicit"), pl.col("territories").is_null())["track_id"])
    shown = pl.read_json(
        mcta("recommend", "listener-001", "--country", "FR", "--no-explicit", "--json").stdout.encode()
    )
    mcta("export", "lists.parquet", "--country", "FR", "--no-explicit")
    assert len(shown) == 10 and {*shown["track_id"], *pl.read_parquet("lists.parquet")["track_id"]} <= allowed
    assert "two letters" in mcta("recommend", "listener-001", "--country", "France", fails=True).stderr


def test_the_radio_is_given_what_follows_a_track_and_a_listeners_latest_track_first():
    events = (
        pl.read_parquet(demo()).filter(pl.col("timestamp").dt.date() < AS_OF).sort("user_id", "timestamp")
    )
    plays = events.filter(event="play").with_columns(next=pl.col("track_id").shift(-1).over("user_id"))
    pairs = plays.filter(pl.col("track_id") != pl.col("next")).group_by("track_id", "next")
    first, second, _ = pairs.agg(pl.n_unique("user_id")).sort("user_id", "track_id", "next").row(-1)
    published()
    with closing(Reader(database(service()))) as reader:
        served, [found] = reader.snapshot(), reader.look_up([ListRequest("listener-001")], profiles=True)
        assert (
            found.profile.heard[:4] == served.find(events.filter(user_id="listener-001")["track_id"][-1]).song
        )
        assert served.following([served.find(first).song])[0][0][0].song == served.find(second).song
