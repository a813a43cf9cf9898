"""The DAGs under Airflow's real scheduler, with PostgreSQL and S3."""

import io
import json
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import polars as pl
import psutil
import pytest
from polars.testing import assert_frame_equal

from mcta_tasks.demo.logs import write_demo_logs
from mcta_tasks.operations.publish import run_day
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.history import list_failures
from mcta_tasks.store import open_place
from tests.dags.running import eventually, path_of
from tests.pipeline.cluster import on_local_cluster, spark_jobs
from tests.pipeline.service import AS_OF, QUICK, TODAY, demo, served, service

pytestmark = pytest.mark.full

# A shorter past, and one training date, keep the real log's two runs within the time for tests.
SHORT = {"score.window_days": 45, "ranker.dates": 1}


def versions(mcta, url):
    return json.loads(mcta("versions", "--json", f"--set=serving.url={url}").stdout)


def announcements(airflow, run):
    events = airflow.ask("assets/events", params={"source_run_id": run["dag_run_id"]})["asset_events"]
    return [event["extra"] for event in events]


def test_airflow_has_only_our_dags_and_listens_only_on_loopback(site):
    assert {dag["dag_id"] for dag in site.airflow.ask("dags")["dags"]} == {"mcta_daily", "mcta_evaluate"}
    sockets = [socket for process in site.airflow.processes() for socket in process.net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert site.airflow.home.stat().st_mode & 0o077 == 0


def test_its_form_for_a_connection_offers_postgres(site):
    kinds = site.airflow.client.get("/ui/connections/hook_meta").json()
    assert "postgres" in [kind["connection_type"] for kind in kinds]


def test_a_second_airflow_on_one_home_is_refused(site, mcta):
    assert "already running" in mcta("airflow", fails=True, cwd=site.folder).stderr


@pytest.mark.parametrize("route", ["", "listener?user=7", "artist?name=abba", "track", "report?name=x.html"])
def test_every_plugin_route_refuses_a_request_that_is_not_logged_in(site, route):
    browser = {"Accept": "text/html"}
    page = httpx.get(f"{site.airflow.url}/mcta/{route}", headers=browser, timeout=120, trust_env=False)
    assert page.status_code == 401 and "You are not logged in" in page.text


def test_the_form_takes_the_real_log_to_the_lists_of_mcta_run_and_the_plugin_shows_them(
    site, shared_data, mcta
):
    """The bucket lacks the later events, and the form has no date. The folder has them, and is given one."""
    from playwright.sync_api import expect, sync_playwright

    real, bucket = shared_data / "lastfm-1k", open_place(site.s3.new_bucket())
    for file in sorted((real / "logs").iterdir()):
        events, data = pl.read_parquet(file), io.BytesIO()
        events.filter(pl.col("timestamp").dt.date() < pl.date(2007, 9, 15)).write_parquet(data)
        bucket.write(f"logs/{file.name}", data.getvalue())
    bucket.write("tracks.csv", (real / "tracks.csv").read_bytes())
    places, url = site.new_places()
    site.configure(places | SHORT)
    airflow, before = site.airflow, len(site.airflow.runs("manual"))

    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[offline]).new_page()
        page.set_default_timeout(180_000)
        page.goto(f"{airflow.url}/dags/mcta_daily")
        page.fill("[name=username]", "admin")
        page.fill("[name=password]", airflow.password)
        page.click("[type=submit]")
        page.get_by_test_id("trigger-dag-button").click()
        page.fill("[name=element_logs]", bucket.url("logs"))
        page.fill("[name=element_tracks]", bucket.url("tracks.csv"))
        page.get_by_test_id("trigger-dag-submit").click()
        (run,) = eventually(lambda: airflow.runs("manual")[before:])
        page.goto("about:blank")  # the run's page polls the server

        short = [f"--set={name}={value}" for name, value in SHORT.items()]
        mcta("run", real / "logs", "--tracks", real / "tracks.csv", "--as-of", "2007-09-15", *short)
        assert airflow.wait(run) == "success", site.notices(run)
        mcta("export", "folder.parquet")
        mcta("export", "bucket.parquet", f"--set=serving.url={url}")
        lists = pl.read_parquet("folder.parquet")
        assert_frame_equal(pl.read_parquet("bucket.parquet"), lists, check_row_order=False, check_exact=True)
        assert lists["user_id"].n_unique() > 100

        first = lists.filter(list="for_you", rank=1).row(0, named=True)
        page.goto(airflow.url)
        page.get_by_role("link", name="Lists", exact=True).click()
        plugin = page.frame_locator("iframe")
        plugin.get_by_role("link", name="Listener", exact=True).click()
        plugin.locator("[name=user]").fill(first["user_id"])
        plugin.locator("[name=user]").press("Enter")
        expect(plugin.locator("h1")).to_contain_text(first["user_id"], timeout=120_000)
        expect(plugin.locator("main")).to_contain_text(first["title"])
        page.wait_for_url("**/plugin/mcta/mcta/listener?user=*")
        page.reload()
        expect(plugin.locator("h1")).to_contain_text(first["user_id"], timeout=120_000)
    access = (airflow.home / "logs" / "api-server.log").read_text()
    assert "/plugin/mcta/mcta/listener" in access and "user=" not in access and "user%3D" not in access


def test_a_failed_gate_is_not_retried_and_its_message_reaches_the_notifier(site, mcta):
    logs = site.folder / "addresses.csv"
    logs.write_text("user_id,track_id,timestamp\nann@example.com,t1,2025-03-01\nu2,t1,2025-03-01\n")
    places, url = site.new_places()
    site.configure(places)
    run = site.airflow.trigger(logs=str(logs))
    assert site.airflow.wait(run) == "failed"
    (failed,) = [task for task in site.airflow.tasks(run).values() if task["state"] == "failed"]
    assert failed["try_number"] == 1 < failed["max_tries"]
    (notice,) = eventually(lambda: site.notices(run))
    assert "identifying_ids: saw 1" in notice and "example.com" not in notice
    (log,) = site.airflow.home.glob(f"logs/*/run_id={run['dag_run_id']}/task_id=ingest/*.log")
    last = eventually(lambda: [line for line in log.read_text().splitlines()[-2:] if "whole run" in line])
    assert "identifying_ids: saw 1" in last[-1] and "error_detail" not in last[-1]
    assert not versions(mcta, url) and not announcements(site.airflow, run)


@pytest.mark.parametrize("dag", ["mcta_daily", "mcta_evaluate"])
def test_text_in_the_form_stays_text(site, dag):
    site.configure({})
    run = site.airflow.trigger(dag, logs=(text := "--help {{ 6 * 7 }} $(touch made)"))
    assert site.airflow.wait(run) == "failed"
    (notice,) = eventually(lambda: site.notices(run))
    assert text in notice and not (site.folder / "made").exists()


def test_the_evaluation_dag_writes_a_report(site, tmp_path):
    write_demo_logs(tmp_path, datetime(2025, 3, 1).date(), listeners=30, days=30)
    site.configure({"store.url": (store := site.s3.new_bucket())})
    run = site.airflow.trigger(
        "mcta_evaluate", logs=str(tmp_path / "logs"), models=" popular, history,", days=7
    )
    assert site.airflow.wait(run) == "success", site.notices(run)
    assert [file for file in open_place(store).files("reports") if file.name.endswith(".html")]


@pytest.fixture(scope="module")
def daily(site):
    """A scheduled run whose logs miss the deadline, and come while it waits a second time."""
    due = (datetime.now(UTC) - timedelta(hours=12)).replace(minute=0, second=0, microsecond=0)
    write_demo_logs(site.folder, due.date(), listeners=30, days=20)
    *earlier, last = sorted((site.folder / "logs").iterdir())
    bucket, airflow = open_place(site.s3.new_bucket()), site.airflow
    for file in earlier:
        bucket.write(file.name, file.read_bytes())
    settings, url = site.new_places()
    settings |= {"logs.path": bucket.url(""), "airflow.schedule": f"0 {due.hour} * * *"}
    site.configure(settings | {"airflow.wait_minutes": 0})
    airflow.parse_again()
    (run,) = eventually(lambda: airflow.runs("scheduled"))
    late = airflow.wait(run), eventually(lambda: site.notices(run)), list_failures(Database(url))

    site.configure(settings | {"airflow.wait_minutes": 2})
    airflow.ask(f"{path_of(run)}/clear", "POST", json={"dry_run": False})
    states = {"up_for_reschedule", "success", "failed"}
    waiting = eventually(lambda: {airflow.tasks(run)["wait_for_logs"]["state"]} & states).pop()
    bucket.write(last.name, last.read_bytes())
    airflow.wait(run)
    return SimpleNamespace(run=run, due=due, url=url, settings=settings, late=late, waiting=waiting)


def test_logs_that_miss_the_deadline_stop_the_run_with_a_message(daily):
    state, (notice,), (failure,) = daily.late
    assert state == "failed" and failure.as_of == daily.due.date() and failure.message in notice
    assert "did not come" in notice and f"0 events on {daily.due.date() - timedelta(1)}" in notice


def test_a_scheduled_run_waits_without_a_worker_then_publishes_and_announces(site, daily, mcta):
    assert daily.waiting == "up_for_reschedule"
    assert site.airflow.wait(daily.run) == "success", site.notices(daily.run)
    (current,) = [version for version in versions(mcta, daily.url) if version["current"]]
    assert announcements(site.airflow, daily.run) == [{"version": 1, "as_of": str(daily.due.date())}]
    assert current["as_of"] == str(daily.due.date())
    assert site.airflow.ask(f"{path_of(daily.run)}/taskInstances/score_chunks/1")["state"] == "success"


def test_the_gates_warnings_reach_the_notifier(site, daily):
    """A first version has none to be compared with."""
    assert "version 1 has warnings" in site.notices(daily.run)[-1]


def test_a_backfill_publishes_each_day_and_displaces_and_announces_nothing(site, daily, mcta):
    site.configure(daily.settings)
    days = [daily.due - timedelta(n) for n in (3, 2, 1)]
    dates = [f"--from-date={days[0].isoformat()}", f"--to-date={days[-1].isoformat()}"]
    backfill = [*site.command, "backfill", "create", "--dag-id=mcta_daily", *dates]
    subprocess.run(backfill, cwd=site.folder, env=site.environment, check=True)
    runs = site.airflow.runs("backfill")
    assert [site.airflow.wait(run) for run in runs] == ["success"] * 3, list(map(site.notices, runs))
    found = {version["as_of"]: version["current"] for version in versions(mcta, daily.url)}
    assert found == {str(day.date()): day == daily.due for day in [*days, daily.due]}
    assert not any(announcements(site.airflow, run) for run in runs)


def test_on_spark_and_through_an_outage_the_dag_gives_the_lists_of_the_process_engine(site, mcta):
    places, url = site.new_places()
    events, airflow = site.folder / "events", site.airflow
    site.configure(places | QUICK | on_local_cluster(events))
    airflow.parse_again()
    eventually(lambda: "score_chunks" not in str(airflow.ask("dags/mcta_daily/tasks")))
    with site.postgres.down():
        run = airflow.trigger(logs=str(demo()))
        eventually(lambda: airflow.tasks(run)["start"]["state"] == "up_for_retry")
    run_day(service(engine__kind="processes"), AS_OF, TODAY)
    assert airflow.wait(run) == "success", site.notices(run)
    assert airflow.tasks(run)["start"]["try_number"] == 2 and len(announcements(airflow, run)) == 1
    assert served(service(serving__url=url)) == served(service())
    jobs, executors = spark_jobs(events)
    assert len(jobs) == 4 and executors == {"0", "1"}


def test_no_secret_is_in_a_log_the_database_of_airflow_or_the_store(site, daily):
    files = [
        file for file in site.airflow.home.rglob("*") if file.is_file() and file.name != "passwords.json"
    ]
    assert any("task_id=publish" in str(file) for file in files)
    store = open_place(daily.settings["store.url"])
    texts = {file: file.read_bytes() for file in [*files, site.folder / "notices"]}
    texts |= {file.name: store.read(file.name) for file in store.files()}
    for secret in (*site.secrets, site.airflow.password):
        assert not [name for name, text in texts.items() if secret.encode() in text]
