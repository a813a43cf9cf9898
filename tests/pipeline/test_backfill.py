import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from mcta_tasks.cli import app
from mcta_tasks.errors import MctaError
from mcta_tasks.operations.publish import run_day
from mcta_tasks.serving.frames import sample_lists
from mcta_tasks.serving.versions import list_versions
from tests.pipeline.service import (
    TODAY,
    current,
    database,
    day,
    demo,
    options,
    own_logs,
    published,
    rewrite,
    service,
)


def backfill(logs, first, last):
    arguments = ["backfill", logs, "--from", first, "--to", last, "--json", *options(engine__kind="inline")]
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_each_day_sees_only_its_own_past_and_displaces_nothing_newer():
    settings, logs = published(), own_logs()
    days = json.loads(backfill(demo(), day(-3), day(-2)).stdout)
    assert [(d["as_of"], d["current"]) for d in days] == [(str(day(n)), False) for n in (-3, -2)]
    assert current(settings).number == 1

    for n in (-2, -1):
        (logs / f"{day(n)}.parquet").unlink()
    (logs / f"{day(-2)}.parquet").write_bytes(b"PAR1, still being written")
    then = service(logs, home=Path("then"))
    run_day(then, day(-2), TODAY)
    everyone = [f"listener-{n:03}" for n in range(1, 41)]
    backfilled = sample_lists(database(settings), list_versions(database(settings))[1], everyone)
    assert len(backfilled) and backfilled.equals(sample_lists(database(then), current(then), everyone))


def test_a_day_that_a_gate_stops_does_not_stop_the_next():
    logs = own_logs(150)
    rewrite(logs / f"{day(-2)}.parquet", lambda frame: frame.gather_every(8))
    result = backfill(logs, day(-1), day(0))
    stopped, passed = json.loads(result.stdout)
    assert "thin_day" in stopped["error"] and passed["current"]
    assert f"1 of 2 days: {day(-1)}" in str(result.exception)


@pytest.mark.parametrize(
    ("last", "complaint"), [("2925-03-01", "later than tomorrow"), (day(-9), "is after")]
)
def test_a_mistyped_range_is_refused_before_any_work(last, complaint):
    error = backfill(demo(), day(-1), last).exception
    assert isinstance(error, MctaError) and complaint in str(error) and not Path(".mcta").exists()
