"""Logs and tracks files that are wrong in ways that no row shows."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest

from mcta_tasks.demo.logs import write_demo_logs
from mcta_tasks.errors import GateFailed, Held, MctaError
from mcta_tasks.operations import publish
from mcta_tasks.operations.erasure import forget
from mcta_tasks.operations.pruning import prune
from mcta_tasks.operations.publish import run_day
from mcta_tasks.serving.versions import promote, rollback
from tests.pipeline.service import (
    AS_OF,
    TODAY,
    current,
    database,
    day,
    demo,
    own_logs,
    published,
    rewrite,
    served,
    service,
)

LAST = f"{day(-1)}.parquet"


def prefixed(column, among=True):
    return lambda rows: rows.with_columns(
        pl.when(among).then("new-" + pl.col(column)).otherwise(column).alias(column)
    )


def tenfold(rows):
    return pl.concat(rows.with_columns(pl.col("timestamp") + timedelta(seconds=3 * n)) for n in range(10))


ODD = {
    "swapped": lambda rows: rows.with_columns(user_id="track_id", track_id="user_id"),
    "listeners renamed": prefixed("user_id"),
    "tracks renamed": prefixed("track_id"),
    "all skips": lambda rows: rows.with_columns(event=pl.lit("skip")),
    "all dislikes": lambda rows: rows.with_columns(event=pl.lit("dislike")),
    "one listener": lambda rows: rows.with_columns(user_id=pl.lit("anonymous")),
    "one track": lambda rows: rows.with_columns(track_id=pl.lit("unknown")),
    "tenfold": tenfold,
}


@pytest.mark.parametrize("fault", ODD)
def test_a_last_day_unlike_the_others_is_held_even_in_a_first_run(fault):
    rewrite((logs := own_logs()) / LAST, ODD[fault])
    with pytest.raises(Held, match=f"odd_day.*On {day(-1)}"):
        run_day(service(logs), AS_OF, TODAY)
    assert not current(service())


def test_an_odd_day_holds_every_later_one_until_it_is_excluded_or_promoted():
    logs = own_logs()
    run_day(service(logs), day(-9), TODAY)
    rewrite(logs / f"{day(-9)}.parquet", ODD["tracks renamed"])
    with pytest.raises(Held, match=f"On {day(-9)}"):
        run_day(service(logs), day(-1), TODAY)
    assert run_day(service(logs, exclude__dates=[day(-9)]), day(-2), TODAY).current
    promote(database(service()))
    assert run_day(service(logs), AS_OF, TODAY).current


def test_a_launch_and_a_hit_album_pass():
    def busy(rows):
        album = rows.with_columns(
            pl.col("timestamp") + timedelta(seconds=100),
            track_id=pl.format("hit-{}", pl.int_range(pl.len()) % 12),
        )
        newcomers = (rows.with_columns(pl.col("user_id") + str(n)) for n in range(4))
        return pl.concat([rows, album, *newcomers])

    rewrite((logs := own_logs()) / LAST, busy)
    assert run_day(service(logs), AS_OF, TODAY).current


def shown(rows):
    return rows.with_columns(event=pl.lit("impression"))


def test_a_day_on_which_impressions_begin_passes():
    rewrite(
        (logs := own_logs()) / LAST,
        lambda rows: pl.concat([rows, prefixed("track_id")(shown(tenfold(rows)))]),
    )
    assert run_day(service(logs), AS_OF, TODAY).current


def test_a_day_whose_plays_all_became_impressions_is_missing():
    rewrite((logs := own_logs()) / LAST, shown)
    with pytest.raises(GateFailed, match=f"missing_logs.*end on {day(-2)}"):
        run_day(service(logs), AS_OF, TODAY)


def test_one_persons_history_replaces_no_service_whatever_its_settings_or_date():
    settings = published()
    Path("mine.csv").write_text(f"user_id,track_id,timestamp\nme,a,{day(20)}\nme,b,{day(20)}\n")
    with pytest.raises(Held, match="listeners_fell"):
        run_day(service("mine.csv", preset="paper"), None, TODAY)
    assert current(settings).listeners == 40
    assert run_day(service(preset="paper", ranker__method="cascade"), AS_OF, TODAY).moved


def test_a_version_is_judged_again_if_another_becomes_current_meanwhile(monkeypatch):
    go_live = publish.go_live

    def overtaken(*given):
        monkeypatch.setattr(publish, "go_live", go_live)
        run_day(service(), day(-1), TODAY)
        return go_live(*given)

    monkeypatch.setattr(publish, "go_live", overtaken)
    with pytest.raises(Held, match="listeners_fell"):
        run_day(service(demo(1)), AS_OF, TODAY)


def test_a_feed_that_lost_most_listeners_never_becomes_the_usual():
    logs = own_logs(150)
    run_day(service(logs), day(-11), TODAY)
    for n in range(-11, 0):
        rewrite(logs / f"{day(n)}.parquet", lambda rows: rows.filter(pl.col("user_id").str.ends_with("1")))
    with pytest.raises(GateFailed, match="thin_day"):
        run_day(service(logs), AS_OF, TODAY)


@pytest.mark.parametrize(
    "cut", [lambda t: t[: len(t) // 2], lambda t: t.drop("available"), lambda t: t.drop("artist"), None]
)
def test_a_tracks_file_that_lost_rows_or_columns_or_was_forgotten_is_held(cut):
    whole = demo().parent / "tracks.csv"
    run_day(service(logs__tracks=str(whole)), day(-1), TODAY)
    if cut:
        cut(pl.read_csv(whole)).write_csv("tracks.csv")
    with pytest.raises(Held, match="catalogue_shrank"):
        run_day(service(logs__tracks=cut and "tracks.csv"), AS_OF, TODAY)


def test_a_tracks_file_with_only_its_header_is_refused():
    Path("tracks.csv").write_text("track_id,title,artist,available\n")
    with pytest.raises(MctaError, match="lists no track"):
        run_day(service(logs__tracks="tracks.csv"), AS_OF, TODAY)


def test_no_touch_rewrite_erasure_or_pruning_lets_a_retry_undo_a_rollback_but_a_correction_does():
    settings = service(logs := own_logs())
    for n in (-1, 0):
        run_day(settings, day(n), TODAY)
    rollback(database(settings))
    (logs / LAST).chmod(0o600)
    rewrite(logs / f"{day(-2)}.parquet", pl.DataFrame.reverse)
    forget(settings, ["listener-001"])
    prune(settings.changed({"store.keep_version_days": 0}))
    before = served(settings)
    assert "rolled back" in run_day(settings, AS_OF, TODAY).why and served(settings) == before
    rewrite(logs / LAST, lambda rows: rows[5:])
    assert run_day(settings, AS_OF, TODAY).moved


def stray(logs, when):
    (logs / "stray.csv").write_text(f"user_id,track_id,timestamp\nlistener-001,track-0001,{when} 00:00:03\n")


def test_an_old_export_works_again_and_again_says_its_age_and_is_not_dated_by_a_stray_row():
    stray(logs := own_logs(), TODAY)
    for _ in range(2):
        result = run_day(service(logs), None, TODAY)
        assert (result.as_of, result.version, result.current) == (str(AS_OF), 1, True)
        assert any(warning.startswith("stale_logs: saw 30") for warning in result.warnings)


class TestAHomeWithFreshLists:
    @pytest.fixture(autouse=True)
    def served_until_yesterday(self):
        self.today = datetime.now(UTC).date()
        write_demo_logs(Path.cwd(), self.today + timedelta(1), listeners=60, days=21)
        self.logs, self.settings = Path("logs"), service("logs")
        self.todays = (self.logs / f"{self.today}.parquet").rename("todays.parquet")
        run_day(self.settings, self.today - timedelta(1), self.today)

    def test_a_dead_feed_stops_the_run_even_with_a_stray_row_of_today(self):
        assert run_day(self.settings, None, self.today).as_of == str(self.today)
        stray(self.logs, later := self.today + timedelta(7))
        with pytest.raises(GateFailed, match="missing_logs: saw 7"):
            run_day(self.settings, None, later)

    @pytest.mark.parametrize("with_today", [False, True])
    def test_yesterday_is_judged_whole(self, with_today):
        yesterday = self.today - timedelta(1)
        rewrite(
            self.logs / f"{yesterday}.parquet", lambda rows: rows.filter(pl.col("timestamp").dt.hour() < 13)
        )
        if with_today:
            self.todays.rename(self.logs / "today.parquet")
        with pytest.raises(GateFailed, match=f"thin_day.*add {yesterday} to exclude.dates"):
            run_day(self.settings, None, self.today)
