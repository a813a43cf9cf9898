import json
import shutil
from collections import Counter, defaultdict
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from mcta_tasks import Recommender
from mcta_tasks.cli import app
from mcta_tasks.engine.arms import are_in
from mcta_tasks.errors import MctaError
from mcta_tasks.operations.erasure import forget
from mcta_tasks.operations.experiments.read_out import rows_of
from mcta_tasks.operations.experiments.readings import read_experiment
from mcta_tasks.operations.publish import run_day
from mcta_tasks.serving.experiments import served_days
from mcta_tasks.serving.versions import list_versions, promote, rollback
from mcta_tasks.settings import load_settings
from mcta_tasks.web.pages import page_routes
from tests.pipeline.service import AS_OF, TODAY, current, database, day, demo, published, service

SOURCES = pl.Series(["discover", "search", "mix_2", "radio", None])
ACTS = {"play": "plays", "skip": "skips", "like": "saves", "download": "saves"}


def trial(folder, share=0.5, **changes):
    arms = {"bold": {"share": share, "set": {"lists.length": 20}}}
    places = {"home": folder / ".mcta", "logs__tracks": str(demo().parent / "tracks.csv")}
    return service(folder / "logs", experiment__name="trial", experiment__arms=arms, **places, **changes)


@pytest.fixture(scope="module")
def three_days(tmp_path_factory):
    """Served on the last three days of logs that have a `source`, one of them twice over, and pruned."""
    (logs := tmp_path_factory.mktemp("trial") / "logs").mkdir()
    for path in demo().iterdir():
        events = pl.read_parquet(path)
        events = events.with_columns(source=pl.lit(SOURCES).gather(pl.int_range(pl.len()) % len(SOURCES)))
        events.write_parquet(logs / path.name)
    shutil.copy(logs / f"{day(-2)}.parquet", logs / "again.parquet")
    for n in (-3, -2, -1):
        run_day(trial(logs.parent, store__keep_version_days=0), day(n), TODAY)
    return logs.parent


@pytest.fixture
def settings(three_days):
    shutil.copytree(three_days / ".mcta", ".mcta")
    return trial(three_days).changed({"home": ".mcta"})


def events_in(settings):
    return pl.read_parquet(f"{settings.logs.path}/2*").sort("timestamp").iter_rows(named=True)


def test_the_command_needs_no_argument_and_equals_a_slow_obvious_count(settings):
    artists = dict(pl.read_csv(settings.logs.tracks).select("track_id", "artist").rows())
    counts, seen = defaultdict(Counter), set()
    for event in events_in(settings):
        user, on, act = event["user_id"], event["timestamp"].date(), ACTS.get(event["event"])
        firsts = {"days_active": on}
        if act == "plays":
            track = event["track_id"]
            firsts |= {"first_plays_of_tracks": track, "first_plays_of_artists": artists[track]}
        measures = [name for name, thing in firsts.items() if (user, thing) not in seen]
        measures += ["plays"] * (act == "plays")
        measures += [f"list_{act}"] * bool(act and event["source"] not in ("search", None))
        seen |= {(user, thing) for thing in firsts.values()}
        counts[user].update(measures if on >= day(-3) else [])

    assert len(list_versions(database(settings))) == 2
    printed = CliRunner().invoke(app, ["experiment", "--json"], catch_exceptions=False).stdout
    rows, users = json.loads(printed), pl.Series(list(counts))
    assert len(rows) == 14 and "listener-" not in printed
    assert list(rows[0]) == ["arm", "measure", "listeners", "value", "difference", "low", "high"]
    for row in rows:
        own = [
            counts[user][row["measure"]]
            for user in users.filter(are_in(settings.experiment, row["arm"], users))
        ]
        assert (row["listeners"], row["value"]) == (len(own), pytest.approx(sum(own) / len(own)))
        assert (
            row["difference"] is None
            if row["arm"] == "control"
            else row["low"] < row["difference"] < row["high"]
        )
    assert Recommender.open(".mcta").experiment().to_dicts() == rows
    assert f"3 days, {day(-3)} to {day(-1)}" in CliRunner().invoke(app, ["experiment"]).stdout


def test_each_run_brings_the_page_up_to_date_even_the_one_after_the_end(settings):
    (site := FastAPI()).include_router(page_routes(load_settings))
    pages = TestClient(site)
    assert "read over 2 days" in pages.get("/experiment").text
    run_day(settings.changed({"experiment.arms": {}}), AS_OF, TODAY)
    page = pages.get("/experiment").text
    assert "read over 3 days" in page and "First plays of artists" in page and "listener-" not in page
    assert pages.get("/experiment?name=other").status_code == 404


def test_a_day_that_was_rolled_back_does_not_count_and_a_forgotten_listener_does_not(settings):
    rollback(database(settings))
    forget(settings, ["listener-001"])
    reading = read_experiment(settings, TODAY)
    assert reading.days == [day(-3), day(-2)] and sum(row.listeners for row in rows_of(reading)[:2]) == 39
    promote(database(settings), 3)
    assert list(served_days(database(settings))) == [day(-3), day(-2), day(-1)]


def test_the_count_starts_again_when_an_arm_grows(settings, three_days):
    run_day(trial(three_days, share=0.7).changed({"home": ".mcta"}), day(-1), TODAY)
    reading = read_experiment(settings, TODAY)
    assert (reading.began, reading.days, reading.experiment.shares["bold"]) == (day(-3), [day(-1)], 0.7)


def test_a_reading_outlasts_the_logs_of_its_days(settings):
    whole = read_experiment(settings, TODAY)
    shutil.copy(Path(settings.logs.path, f"{day(-1)}.parquet"), "last.parquet")
    assert read_experiment(settings.changed({"logs.path": "last.parquet"}), TODAY) == whole


def test_the_report_has_each_lists_plays_skips_and_saves_by_day(settings):
    expected, lists = Counter(), {"search": "own", None: "own", "mix_2": "mix"}
    for event in events_in(settings):
        if day(-1) - timedelta(14) <= (on := event["timestamp"].date()) < day(-1) and event["event"] in ACTS:
            expected[str(on), lists.get(event["source"], event["source"]), ACTS[event["event"]]] += 1
    usage = current(settings).report["usage"]
    assert (
        Counter({(row["day"], row["list"], act): row[act] for row in usage for act in ACTS.values()})
        == expected
    )


def test_with_no_experiment_or_no_logs_of_it_yet_it_says_so(database_url):
    settings = published()
    assert current(settings).report["usage"] == []
    with pytest.raises(MctaError, match="No experiment has been served"):
        read_experiment(settings, TODAY)
    arms = {"same": {"share": 0.5}}
    run_day(
        settings := service(serving__url=database_url, experiment__name="new", experiment__arms=arms),
        AS_OF,
        TODAY,
    )
    assert rows_of(read_experiment(settings, TODAY)) == []
    with pytest.raises(MctaError, match="There are: new"):
        read_experiment(settings, TODAY, "old")
