"""The DAG files, read in a process of their own, because importing Airflow changes logging."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from mcta_tasks.engine.step import makers_of
from mcta_tasks.errors import MctaError
from mcta_tasks.serving.database import Database
from mcta_tasks.settings.airflow import database_url, s3_options
from mcta_tasks.shipped_files import SHIPPED
from mcta_tasks.steps import STEPS

READ = """
import importlib, json, os, subprocess, sys
from datetime import datetime
from types import SimpleNamespace

heavy = "polars numpy pandas pyarrow scipy numba great_expectations lightgbm boto3 psycopg"
sys.modules.update(dict.fromkeys(heavy.split()))
import mcta_daily, mcta_evaluate, mcta_wiring

def shape():
    tasks = mcta_daily.dag.tasks
    return {task.task_id: sorted(task.get_flat_relative_ids(upstream=True)) for task in tasks}

def as_of(run_type, logical_date, **form):
    form = dict.fromkeys(mcta_daily.dag.params) | form
    logical_date = logical_date and datetime.fromisoformat(logical_date)
    run_after = datetime.fromisoformat("2025-03-10T03:00Z")
    run = SimpleNamespace(run_type=run_type, logical_date=logical_date, run_after=run_after)
    return {k: v for k, v in mcta_daily.run_options({"params": form, "dag_run": run}).items() if v}

def outcome(code, *lines):
    mcta_daily.run_module = lambda *_, **__: (code, list(lines))
    try:
        return mcta_daily.act("start")
    except Exception as error:
        return [type(error).__name__, str(error)]

found = {
    "shape": shape(),
    "schedule": mcta_daily.dag.schedule,
    "options": [as_of(*case, **form) for *case, form in json.loads(sys.argv[1])],
    "outcomes": [outcome(1, json.dumps({"error": e, "retry": e == "b"})) for e in ("See --as-of.", "b")]
    + [outcome(-9)],
    "evaluate": mcta_evaluate.options_from(mcta_wiring.filled_in({"params": {
        "tracks": " ", "as_of": None, "days": 3, "daily": True, "models": " als, ,history,", "ablate": None
    }})),
}

def described(name):
    task = mcta_daily.dag.task_dict[name]
    arguments = task.partial_kwargs["op_kwargs"] if task.is_mapped else task.op_args
    return repr([task.python_callable.__name__, arguments, task.retries, task.max_active_tis_per_dag])

whole, ask = {name: described(name) for name in found["shape"]}, subprocess.check_output
found["differ in a task"], subprocess.check_output = [], None
for name in whole:
    os.environ["_AIRFLOW_PARSING_CONTEXT_TASK_ID"] = name
    importlib.reload(mcta_daily)
    found["differ in a task"] += [name] * (described(name) != whole[name])
del os.environ["_AIRFLOW_PARSING_CONTEXT_TASK_ID"]
subprocess.check_output = ask
os.environ.update(MCTA_ENGINE_KIND="spark", MCTA_LOGS_PATH="logs")
importlib.reload(mcta_wiring), importlib.reload(mcta_daily)
timetable = [type(mcta_daily.dag.timetable).__name__, mcta_daily.dag.timetable.expression]
print(json.dumps(found | {"spark": shape(), "schedule with logs": timetable}))
"""
OPTIONS = [
    (["scheduled", "2025-03-10T03:00Z", {}], {"as_of": "2025-03-10"}),
    (["backfill", "2025-03-02T03:00Z", {"as_of": "2025-01-01"}], {"as_of": "2025-03-02"}),
    (["manual", None, {}], {}),
    (["manual", "2025-03-10T02:59Z", {}], {}),
    (["manual", "2025-03-05T00:00Z", {}], {"as_of": "2025-03-05"}),
    (["manual", "2025-03-05T00:00Z", {"as_of": "2025-01-01"}], {"as_of": "2025-01-01"}),
    (
        ["manual", None, {"waive": "a, b,", "reason": "--set x", "logs": " logs/ "}],
        {"reason": "--set x", "waive": ["a", "b"], "given": {"logs.path": "logs/"}},
    ),
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """What the files declare where none of the steps' libraries can be imported."""
    folder = tmp_path_factory.mktemp("airflow")
    environment = os.environ | {"AIRFLOW_HOME": str(folder), "PYTHONPATH": str(SHIPPED / "dags")}
    environment["AIRFLOW__SCHEDULER__CREATE_CRON_DATA_INTERVALS"] = "true"
    command = [sys.executable, "-c", READ, json.dumps([case for case, _ in OPTIONS])]
    return json.loads(subprocess.check_output(command, env=environment, cwd=folder).splitlines()[-1])


def test_each_step_follows_its_inputs_and_its_chunks_and_comes_before_publishing(read):
    for name, step in STEPS.items():
        needs = makers_of(STEPS, step.reads)
        assert {"wait_for_logs", "start", *needs} <= set(read["shape"][name])
        assert name in read["shape"]["publish"]
        if step.chunked:
            assert f"{name}_chunks" in read["shape"][name]
            assert set(needs) <= set(read["shape"][f"{name}_chunks"])


def test_a_task_finds_itself_in_the_file_without_asking_for_the_steps(read):
    assert read["differ in a task"] == []


def test_the_evaluation_form_drops_spaces_and_stray_commas(read):
    assert read["evaluate"] == ["--days=3", "--models=als,history", "--daily"]


def test_with_spark_no_task_is_mapped(read):
    assert read["spark"].keys() == {"wait_for_logs", "start", *STEPS, "publish", "announce"}


def test_the_dag_is_scheduled_once_it_has_logs_and_a_run_is_for_its_own_day(read):
    assert (read["schedule"], read["schedule with logs"]) == (None, ["CronTriggerTimetable", "0 3 * * *"])


def test_a_run_is_as_of_the_date_that_somebody_chose(read):
    assert read["options"] == [expected for _, expected in OPTIONS]


def test_only_a_failure_that_cannot_pass_stops_the_retries(read):
    stopped, unavailable, killed = read["outcomes"]
    assert stopped == ["AirflowFailException", "See As of in the form."] and unavailable == [
        "Unavailable",
        "b",
    ]
    assert killed[0] == "Unavailable" and "-9" in killed[1]


def connection(host=None, **extras):
    fields = {"login": "a", "password": "p@ss/word", "schema": "lists", "port": None}
    return SimpleNamespace(conn_id="ours", host=host, extra_dejson=extras, **fields)


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"role_arn": "c"}, "role_arn"),
        ({"config_kwargs": {"proxies": {"https": "http://127.0.0.1:9"}}}, "config_kwargs"),
        ({"host": "127.0.0.1"}, "endpoint_url"),
    ],
)
def test_a_connection_that_would_reach_another_s3_or_as_someone_else_is_refused(given, named):
    with pytest.raises(MctaError, match=named):
        s3_options(connection(**given))


@pytest.mark.parametrize(("verify", "passed"), [(False, "false"), ("/ca.pem", "/ca.pem"), (True, None)])
def test_the_endpoint_for_s3_and_its_certificate_are_kept(verify, passed):
    own = {"s3": {"endpoint_url": "https://127.0.0.1:9"}, "sts": {"endpoint_url": "https://127.0.0.1:8"}}
    options = s3_options(connection(service_config=own, verify=verify, role_arn="", region_name=None))
    assert (options["endpoint_url"], options.get("verify")) == ("https://127.0.0.1:9", passed)


def test_extras_that_are_empty_or_not_text_make_a_url_that_postgresql_takes():
    extras = {"connect_timeout": 7, "keepalives": True, "sslmode": "", "iam": False, "cursor": "dictcursor"}
    url = Database(database_url(connection("127.0.0.1", **extras))).url
    assert (url.host, url.port, url.password, url.database) == ("127.0.0.1", 5432, "p@ss/word", "lists")
    assert url.query == {"connect_timeout": "7", "keepalives": "1"}
