"""The Runs page shows what is wrong now."""

from pathlib import Path

import polars as pl
import pytest
from fastapi.testclient import TestClient

from mcta_tasks.errors import GateFailed, Held, MctaError
from mcta_tasks.operations.publish import run_day
from mcta_tasks.serving.versions import promote
from mcta_tasks.web.server import create_app
from tests.pipeline.service import AS_OF, TODAY, database, day, own_logs, published, rewrite, service, tamper


def banners():
    with TestClient(create_app(service()), base_url="http://127.0.0.1") as client:
        lines = client.get("/").text.splitlines()
    return [line for line in lines if "was stopped" in line]


def test_a_failure_before_the_date_is_known_shows_until_a_run_succeeds():
    settings = published()
    with pytest.raises(MctaError):
        run_day(service("no-such-logs"), None, TODAY)
    run_day(settings, day(-1), TODAY)
    assert "There is no file" in banners()[0]
    run_day(settings, None, TODAY)
    assert not banners()


def test_a_traceback_shows_without_its_words(monkeypatch):
    tamper(monkeypatch, "chart", lambda chart: {}["listener-001"])
    with pytest.raises(KeyError):
        run_day(service(), AS_OF, TODAY)
    (banner,) = banners()
    assert "KeyError" in banner and "listener-001" not in banner


@pytest.mark.parametrize("mistyped", [day(3650), day(28)])
def test_a_mistyped_date_does_not_show_for_good(mistyped):
    settings = published()
    with pytest.raises(MctaError):
        run_day(settings, mistyped, TODAY)
    run_day(settings, AS_OF, TODAY)
    assert not banners()


def test_a_stopped_day_that_is_held_and_promoted_is_no_longer_wrong():
    logs, last = own_logs(), Path("logs", f"{day(-1)}.parquet")
    rewrite(last, lambda rows: rows.with_columns(event=pl.lit("unheard of")))
    with pytest.raises(GateFailed):
        run_day(service(logs), AS_OF, TODAY)
    assert banners()
    rewrite(last, lambda rows: rows.with_columns(event=pl.lit("skip")))
    with pytest.raises(Held):
        run_day(service(logs), AS_OF, TODAY)
    promote(database(service()))
    assert not banners()
