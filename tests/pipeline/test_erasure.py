import shutil
from pathlib import Path

import polars as pl
import pytest

from mcta_tasks import tables
from mcta_tasks.engine import calendar, parsing
from mcta_tasks.errors import MctaError, Unavailable
from mcta_tasks.operations import tasks
from mcta_tasks.operations.erasure import enforce, forget
from mcta_tasks.operations.explain import current_run
from mcta_tasks.operations.publish import run_day
from mcta_tasks.serving.versions import rollback
from mcta_tasks.store import open_place
from tests.pipeline.service import (
    AS_OF,
    TODAY,
    database,
    day,
    demo,
    own_logs,
    published,
    rewrite,
    served,
    service,
    stored_text,
    tamper,
)

GONE = "listener-007"


def traces(settings):
    """The stored files and served rows that have the listener's id."""
    found = [
        name for name, text in stored_text(open_place(settings.store_url)).items() if GONE.encode() in text
    ]
    return found + list(database(settings).rows("SELECT 1 FROM mcta_listeners WHERE user_id = :u", u=GONE))


@pytest.mark.parametrize("servers", [False, pytest.param(True, marks=pytest.mark.full)])
def test_no_later_run_backfill_or_rollback_brings_a_listener_back(servers, request):
    settings = service()
    if servers:
        bucket, url = (
            request.getfixturevalue("s3").new_bucket(),
            request.getfixturevalue("postgres").new_database(),
        )
        settings = service(store__url=bucket, serving__url=url)
    run_day(settings, day(-1), TODAY)
    others = [row for row in served(settings) if row[0] != GONE]
    assert traces(settings)

    assert forget(settings, [f" {GONE}", "nobody"]) == 1
    assert not traces(settings) and served(settings) == others
    with pytest.raises(MctaError, match="a listener was forgotten"):
        current_run(settings)
    assert [run_day(settings, day(n), TODAY).listeners for n in (0, -2)] == [39, 39]
    rollback(database(settings))
    assert not traces(settings) and served(settings) == others


def made(settings, *steps):
    folders = [f"steps/{step}" for step in steps] or ["sources", "steps"]
    return {file for folder in folders for file in open_place(settings.store_url).files(folder)}


def test_an_unknown_id_costs_nothing():
    settings = published()
    before = made(settings)
    assert forget(settings, ["nobody"]) + forget(settings, ["nobody else"]) == 0
    assert current_run(settings) and made(settings) == before
    assert run_day(settings, AS_OF, TODAY).listeners == 40 and made(settings) == before


def test_the_next_run_parses_no_file_again_and_keeps_the_weekly_models(monkeypatch):
    monkeypatch.setattr(calendar, "model_day", lambda days, as_of: day(-5))
    logs, private = own_logs(), (pl.col("user_id") == GONE) & (pl.int_range(pl.len()) % 3 == 0)
    for path in logs.iterdir():
        own = pl.when(private).then(pl.lit(f"demo tape of {GONE}")).otherwise("track_id").alias("track_id")
        rewrite(path, lambda frame, own=own: frame.with_columns(own, title=pl.lit("Title ") + own))
    shown = pl.read_parquet(logs).filter(user_id=GONE).with_columns(event=pl.lit("impression"))
    shown.write_parquet(logs / "shown.parquet")
    settings, weekly = (
        service(logs, logs__tracks=str(demo().parent / "tracks.csv")),
        ("embed", "neighbours", "train"),
    )
    run_day(settings, day(-1), TODAY)
    models = made(settings, *weekly)
    assert forget(settings, [GONE]) + forget(settings, ["listener-008"]) == 2 and not traces(settings)
    with monkeypatch.context() as patch:
        patch.setattr(parsing, "read_log", None)
        assert run_day(settings, AS_OF, TODAY).listeners == 38
    assert made(settings, *weekly) == models and not traces(settings)

    rewritten = [current_run(settings).read(table) for table in (tables.SONGS, tables.SCORES)]
    open_place(settings.store_url).delete(file.name for file in made(settings))
    run_day(settings, AS_OF, TODAY)
    assert all(
        map(
            pl.DataFrame.equals,
            rewritten,
            map(current_run(settings).read, (tables.SONGS, tables.SCORES)),
            strict=False,
        )
    )


def test_a_run_under_way_stops_and_leaves_nothing_and_its_retry_goes_on(monkeypatch):
    settings = service()
    run_id = tasks.start(settings, AS_OF, TODAY, {})["id"]
    with monkeypatch.context() as patch:
        tamper(
            patch,
            "score",
            lambda listeners: (GONE in listeners["user_id"] and forget(settings, [GONE]), listeners)[1],
        )
        with pytest.raises(Unavailable, match="forgotten while this run was under way"):
            tasks.finish(settings, run_id, "score")
    assert not traces(settings)
    assert tasks.part(settings, run_id, "score", 0) == {"made": False}
    assert tasks.publish(settings, run_id)["listeners"] == 39 and not traces(settings)


def test_the_store_repairs_a_restored_database():
    settings = published()
    backup = Path(".mcta/serving.db").read_bytes()
    forget(settings, [GONE])
    assert GONE.encode() in backup and GONE.encode() not in Path(".mcta/serving.db").read_bytes()
    Path(".mcta/serving.db").write_bytes(backup)
    assert traces(settings)
    enforce(settings)
    assert not traces(settings)


def test_the_database_repairs_a_restored_store():
    settings = published()
    shutil.copytree(".mcta/store", "backup")
    forget(settings, [GONE])
    shutil.rmtree(".mcta/store")
    shutil.move("backup", ".mcta/store")
    assert run_day(settings, AS_OF, TODAY).listeners == 39 and not traces(settings)


def test_the_command_says_what_it_did_and_repeats_no_id(mcta):
    settings = published()
    said = mcta("forget", GONE, "misspelt").stdout
    assert "Forgot 2 listeners" in said and "No version had lists for 1" in said and GONE not in said
    assert not traces(settings)


@pytest.mark.parametrize(("logged", "typed"), [("zoë\tb", " zoe\u0308\tb\n"), ("7.0", "7.0")])
def test_an_id_is_forgotten_as_the_logs_spell_it(logged, typed):
    logs = own_logs()
    for path in logs.iterdir():
        rewrite(path, lambda frame: frame.with_columns(pl.col("user_id").replace(GONE, logged)))
    assert run_day(service(logs), day(-1), TODAY).listeners == 40
    assert forget(service(logs), [typed]) == 1
    assert run_day(service(logs), AS_OF, TODAY).listeners == 39
