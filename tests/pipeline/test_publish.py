import json
import subprocess
import sys
from pathlib import Path

import pytest

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.errors import MctaError
from mcta_tasks.operations import tasks
from mcta_tasks.operations.explain import current_run
from mcta_tasks.operations.publish import run_day
from mcta_tasks.serving.versions import list_versions, promote, rollback
from mcta_tasks.shipped_files import SHIPPED
from mcta_tasks.steps import STEPS
from tests.pipeline.service import (
    AS_OF,
    QUICK,
    TODAY,
    current,
    database,
    day,
    demo,
    options,
    own_logs,
    published,
    served,
    service,
    undisturbed,
)


def act(action, settings=None, logs=None, **arguments):
    given = QUICK | {"engine.kind": "inline", "logs.path": logs and str(logs)} | (settings or {})
    starts = {"waive": [], "reason": None} if action in ("start", "arrived") else {}
    return tasks.perform(action, given, **starts | arguments)


def test_a_version_reports_every_step_and_its_run_can_be_reopened():
    settings = published()
    version = current(settings)
    assert [(step["name"], step["reused"]) for step in version.report["steps"]] == [(n, False) for n in STEPS]
    assert "listener-" not in json.dumps(version.report)
    other = settings.changed({"lists.length": 7})
    assert len(current_run(other).read(tables.LISTENERS)) == version.listeners == 40

    assert run_day(other, AS_OF, TODAY).moved
    assert [step["name"] for step in current(other).report["steps"] if not step["reused"]] == ["recommend"]


def test_the_same_run_again_makes_no_version_and_imports_nothing_slow():
    published()
    arguments = ["run", demo(), "--json", "--as-of", AS_OF, *options()]
    command = [sys.executable, "-X", "importtime", "-m", "mcta_tasks", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    result = json.loads(done.stdout)
    assert (result["version"], result["moved"], result["current"]) == (1, False, True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "polars" in imported and not imported & {
        "great_expectations",
        "pyarrow",
        "airflow",
    }


def test_a_retry_does_not_undo_a_rollback_and_a_hold_keeps_newer_versions_waiting():
    settings = published()
    changed = settings.changed({"lists.length": 7})
    run_day(changed, AS_OF, TODAY)
    rollback(database(settings), hold=True)
    assert "rolled back" in run_day(changed, AS_OF, TODAY).why
    waiting = run_day(settings.changed({"lists.length": 9}), AS_OF, TODAY)
    assert not waiting.current and "hold" in waiting.why and served(settings) == undisturbed()
    promote(database(settings))
    assert current(settings).number == waiting.version


def test_tasks_publish_the_same_lists_and_freeze_neither_later_files_nor_secrets():
    logs, private = (
        own_logs(),
        {"exclude.accounts": ["a-tester"], "serving.token": "a-secret-of-16-letters"},
    )
    started = act("start", private, logs, as_of=AS_OF)
    frozen = Path(f".mcta/store/runs/{started['id']}/run.json").read_text()
    assert "a-tester" not in frozen and "a-secret" not in frozen
    (logs / f"{day(-1)}.parquet").unlink()
    for name, step in STEPS.items():
        if step.chunked:
            assert act(
                "part", private, run_id=started["id"], step=name, numbers=range(started["chunks"])
            ) == {"made": True}
        assert "warnings" in act("finish", private, run_id=started["id"], step=name)
    assert [act("publish", private, run_id=started["id"])["moved"] for _ in range(2)] == [True, False]
    assert served(service()) == undisturbed()


def test_start_names_the_weekly_steps_that_are_made_and_pass():
    weekly = [name for name, step in STEPS.items() if step.weekly]
    assert act("start", logs=demo(), as_of=AS_OF)["passed"] == []
    run_day(service(), AS_OF, TODAY)
    assert act("start", logs=demo(), as_of=AS_OF)["passed"] == weekly
    suite = (SHIPPED / "expectations/vectors.json").read_text()
    Path("suites").mkdir()
    Path("suites/vectors.json").write_text(suite.replace('"max_value": 0', '"min_value": 1, "max_value": 1'))
    started = act("start", {"gates.suites": "suites"}, demo(), as_of=AS_OF)
    assert started["passed"] == [name for name in weekly if name != "embed"]


def test_logs_have_arrived_when_the_day_has_more_than_strays():
    def arrived(as_of, logs=None, **more):
        return act("arrived", logs=logs or demo(), as_of=as_of, **more)["arrived"]

    assert arrived(AS_OF) and not arrived(day(1)) and not arrived(AS_OF, logs="not-there-yet")
    assert arrived(day(1), waive=["missing_logs"], reason="The feed is down.")
    logs = own_logs()
    (logs / "late.csv").write_text(f"user_id,track_id,timestamp\na,b,{AS_OF} 00:00:03\n")
    assert not arrived(day(1), logs=logs)


@pytest.mark.full
def test_a_task_that_fails_says_whether_to_retry():
    def retry(**arguments):
        done = subprocess.run(
            [sys.executable, "-m", tasks.__name__, json.dumps(arguments)], capture_output=True
        )
        assert done.returncode
        return json.loads(done.stdout)["retry"]

    Path("a-file").touch()
    assert not retry(action="publish", run_id="no-such-run")
    given = {"logs.path": str(demo()), "store.url": "a-file/store"}
    assert retry(action="start", given=given, as_of=None, waive=[], reason=None)


def test_a_store_of_a_newer_release_is_refused_and_left_alone():
    settings = published()
    Path(".mcta/store/format").write_text("2")
    with pytest.raises(MctaError, match="has format 2.*Upgrade"):
        run_day(settings, day(-1), TODAY)
    assert len(list_versions(database(settings))) == 1


@pytest.mark.parametrize(
    "read",
    [
        lambda given: given.read(tables.VECTORS),
        lambda given: given.heard(),
        lambda given: given.heard_with_rights(),
        lambda given: given.settings.embedding,
        lambda given: given.settings.cluster.threshold,
    ],
)
def test_a_step_can_read_nothing_that_its_key_does_not_cover(read):
    job = current_run(published()).job("recommend")
    assert Inputs(job).settings.score.skip == 0.5 and len(Inputs(job).read(tables.LISTENERS)) == 40
    with pytest.raises((LookupError, AttributeError)):
        read(Inputs(job))
