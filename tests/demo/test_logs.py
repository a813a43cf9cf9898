from datetime import date, timedelta

import polars as pl
import pytest

from mcta_tasks.demo.catalogue import GENRES
from mcta_tasks.demo.logs import write_demo_logs
from mcta_tasks.tables import Event

UNTIL = date(2026, 6, 1)
GENRE = pl.col("labels").str.split("|").list.first().alias("genre")
DAY = pl.col("timestamp").dt.date()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_demo_logs(folder, UNTIL, sources=True)
    return folder


@pytest.fixture(scope="module")
def events(folder):
    tracks = pl.read_csv(folder / "tracks.csv").with_columns(GENRE)
    heard = pl.read_parquet(folder / "logs").filter(pl.col("event") != "impression")
    return heard.join(tracks, on="track_id", how="left").sort("timestamp")


@pytest.mark.parametrize(("listeners", "days"), [(1, 1), (1, 20), (60, 30)])
def test_each_day_before_the_date_has_a_file_of_its_own_events(tmp_path, listeners, days):
    write_demo_logs(tmp_path, UNTIL, listeners, days)
    found = {
        file.stem: set(pl.read_parquet(file).select(DAY).to_series()) for file in tmp_path.glob("logs/*")
    }
    assert found == {str(day): {day} for day in (UNTIL - timedelta(n + 1) for n in range(days))}
    assert pl.read_parquet(tmp_path / "logs")["user_id"].n_unique() == listeners


def test_the_seed_decides_every_byte(tmp_path):
    def written(name, seed):
        write_demo_logs(tmp_path / name, UNTIL, 10, 5, seed)
        return {file.name: file.read_bytes() for file in (tmp_path / name).rglob("*.*")}

    assert written("first", 0) == written("again", 0) != written("other", 1)


def test_there_is_every_kind_of_event_and_a_few_unavailable_tracks(folder, events):
    assert 0.3 < (events["source"] != "search").mean() < 0.5
    assert set(pl.read_parquet(folder / "logs")["event"]) == {event.name for event in Event}
    assert events["title"].null_count() == 0
    assert 0 < events.filter(~pl.col("available"))["track_id"].n_unique() < 20


def test_listeners_have_a_few_tastes_and_play_favourites_again(events):
    shares = (
        events.group_by("user_id", "genre")
        .len()
        .with_columns(share=pl.col("len") / pl.sum("len").over("user_id"))
    )
    assert 3 <= shares.filter(pl.col("share") > 0.1)["user_id"].value_counts()["count"].median() <= 4
    assert 0.4 < 1 - events.n_unique(["user_id", "track_id"]) / len(events) < 0.8


def test_tastes_drift(events):
    def overlap(first_days, second_days):
        played = [
            events.filter((pl.lit(UNTIL) - DAY).dt.total_days().is_in(days))
            for days in (first_days, second_days)
        ]
        return len(played[0].join(played[1], on=["user_id", "genre"], how="semi")) / len(played[0])

    assert overlap(range(1, 16), range(31, 46)) > overlap(range(1, 16), range(76, 91)) + 0.05


def test_albums_come_out_during_the_log(events):
    first_days = events.group_by("track_id").agg(DAY.min())["timestamp"]
    assert 100 < (first_days > UNTIL - timedelta(45)).sum() < 300


def test_the_mood_of_a_post_foretells_the_music_played_next(folder, events):
    posts = pl.read_csv(folder / "posts.csv", try_parse_dates=True).cast(
        {"timestamp": events["timestamp"].dtype}
    )
    linked = events.join_asof(posts, on="timestamp", by="user_id", tolerance="1h", check_sortedness=False)
    suits = linked.select(pl.col("emotion") == pl.col("genre").replace_strict(GENRES)).to_series()
    assert suits.mean() > 0.5  # One in three, by chance.
