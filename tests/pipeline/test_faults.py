"""Each fault ends in a clear error or a right result, and the next run gives an undisturbed one's lists."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest

from mcta_tasks.engine import inputs, parsing
from mcta_tasks.errors import MctaError, Unavailable
from mcta_tasks.operations import tasks
from mcta_tasks.operations.publish import run_day
from mcta_tasks.serving.history import list_failures
from mcta_tasks.serving.versions import list_versions
from mcta_tasks.steps import STEPS
from mcta_tasks.store import open_place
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
    rewrite,
    served,
    service,
    tamper,
    undisturbed,
)
from tests.servers import SecureS3, wait_until

LAST = f"{day(-1)}.parquet"


@pytest.fixture
def remote(s3, postgres):
    return {"store__url": f"{s3.new_bucket()}/store", "serving__url": postgres.new_database()}


def recovers(settings):
    return run_day(settings, AS_OF, TODAY).current and served(settings) == undisturbed()


@contextmanager
def running(as_of=AS_OF, **changes):
    arguments = ["run", demo(), "--as-of", as_of, *options(**changes)]
    command = [sys.executable, "-m", "mcta_tasks", *map(str, arguments)]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def busy_workers(process):
    wait_until(lambda: any(Path(".mcta").glob("store/sources/*/receipt.json")), 300)
    return [child for child in process.children() if "popen_loky" in " ".join(child.cmdline())]


def ended(processes):
    return wait_until(
        lambda: all(not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in processes)
    )


@pytest.mark.full
def test_kill_9_in_every_step_and_in_publishing_leaves_yesterdays_lists(remote):
    settings = service(**remote)
    run_day(settings, day(-1), TODAY)
    yesterdays = served(settings)
    given = QUICK | remote | {"logs.path": own_logs(), "engine.kind": "inline"}
    environment = os.environ | {f"MCTA_{n.replace('.', '_').upper()}": str(v) for n, v in given.items()}
    places = ["sources/", *(f"steps/{name}/" for name in STEPS), "loading", "going live"]
    command = [sys.executable, "-m", "tests.pipeline.killed_runs", *places]
    done = subprocess.run(
        command, env=environment, cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert done.stdout.split() == [str(-signal.SIGKILL)] * len(places), done.stderr
    assert served(settings) == yesterdays
    assert recovers(service("logs", **remote)) and len(list_versions(database(settings))) == 2


@pytest.mark.full
def test_a_killed_worker_is_a_clear_error():
    with running() as process:
        busy_workers(process)[0].kill()
        said = process.communicate()[1]
    assert process.returncode and "A worker process died" in said and "Traceback" not in said
    assert recovers(service())


@pytest.mark.full
@pytest.mark.parametrize("how", ["Ctrl-C", "kill -9"])
def test_workers_end_with_their_parent(how):
    with running() as process:
        workers = busy_workers(process)
        os.killpg(process.pid, signal.SIGINT) if how == "Ctrl-C" else process.kill()
        assert workers and ended(workers)
        assert process.wait() and "Traceback" not in process.communicate()[1]
    assert recovers(service())


@pytest.mark.full
def test_s3_going_away_in_a_scan_is_unavailable_until_it_is_back(remote, s3, monkeypatch):
    read = inputs.read_log
    with ExitStack() as outage, monkeypatch.context() as patch:
        patch.setattr(inputs, "read_log", lambda *given: (outage.enter_context(s3.down()), read(*given))[1])
        with pytest.raises(Unavailable, match="Cannot reach s3://"):
            run_day(service(**remote), AS_OF, TODAY)
    assert recovers(service(**remote))


@pytest.mark.full
def test_the_database_going_away_is_unavailable_until_it_is_back(remote, postgres, monkeypatch):
    with ExitStack() as outage, monkeypatch.context() as patch:
        tamper(patch, "merge", lambda merged: (outage.enter_context(postgres.down()), merged)[1])
        with pytest.raises(Unavailable, match="The database postgresql://127.0.0.1"):
            run_day(service(**remote), AS_OF, TODAY)
    assert recovers(service(**remote))


@pytest.mark.full
def test_a_disk_that_takes_no_more_is_a_clear_error(mcta):
    limited = "prlimit", "--fsize=20000"  # `preexec_fn` can deadlock, as this process has threads
    said = mcta("run", demo(), *options(engine__kind="inline"), fails=True, under=limited).stderr
    assert "Cannot write to the store" in said and not list(Path(".mcta").rglob("*.draft"))
    assert recovers(service())


@pytest.mark.full
def test_runs_at_once_on_one_home_make_one_version_a_day_and_the_newest_is_current(database_url):
    shared = {"serving__url": database_url, "engine__kind": "inline", "store__keep_days": 0}
    with running(**shared) as one, running(day(-1), **shared) as other:
        run_day(service(**shared | {"store__keep_days": 3}), AS_OF, TODAY)
        said = [process.communicate()[1] for process in (one, other)]
    assert (one.returncode, other.returncode) == (0, 0), said
    settings = service(**shared)
    assert [(v.as_of, v.current) for v in list_versions(database(settings))] == [
        (AS_OF, True),
        (day(-1), False),
    ]
    assert served(settings) == undisturbed()


@pytest.mark.full
def test_logs_beyond_the_first_thousand_objects_are_read(remote, s3):
    bucket = open_place(f"{s3.new_bucket()}/logs")
    files = {f"0/{n}.crc": b"" for n in range(1000)} | {p.name: p.read_bytes() for p in demo().iterdir()}
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(bucket.write, files, files.values()))
    assert recovers(service(bucket.url(""), **remote))


def test_a_truncated_log_is_named_and_can_be_excluded():
    logs = own_logs()
    (logs / "extra.parquet").write_bytes((logs / LAST).read_bytes()[:500])
    with pytest.raises(MctaError, match="add 'extra.parquet' to exclude.files"):
        run_day(service(logs), AS_OF, TODAY)
    assert recovers(service(logs, exclude__files=["extra*"]))


@pytest.mark.parametrize("change", [Path.unlink, lambda path: rewrite(path, pl.DataFrame.reverse)])
def test_a_log_that_changes_or_vanishes_after_the_listing_asks_for_a_retry(change, monkeypatch):
    logs, find = own_logs(), parsing.find_logs
    monkeypatch.setattr(parsing, "find_logs", lambda *given: (find(*given), change(logs / LAST))[0])
    with pytest.raises(Unavailable, match=f"{LAST} changed or vanished"):
        run_day(service(logs), AS_OF, TODAY)
    assert not current(service())


def test_truncated_outputs_are_made_again():
    settings = published(serving__url="sqlite:///another.db")
    for pattern in [
        "sources/*/events.pieces",
        "steps/score/*/events-1.parquet",
        "steps/*/*/manifest.json",
        "steps/recommend/*/lists-0.parquet",
        "runs/verdicts.json",
    ]:
        os.truncate(next(Path(".mcta/store").glob(pattern)), 3)
    assert recovers(settings)


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("pattern", ["sources/*/events.pieces", "steps/score/*/scores-0.parquet"])
def test_a_task_that_meets_a_flipped_bit_makes_the_file_again(pattern):
    settings = published(serving__url="sqlite:///another.db")
    run_id = tasks.start(settings, AS_OF, TODAY, {})["id"]
    shutil.rmtree(".mcta/store/steps/score" if "sources" in pattern else ".mcta/store/steps/cluster")
    flip_a_bit(next(Path(".mcta/store").glob(pattern)))
    assert tasks.publish(settings, run_id)["moved"] and served(settings) == undisturbed()


@pytest.mark.parametrize("endings", [(".parquet", ".pieces"), (".json",)])
def test_a_flipped_bit_in_every_file_costs_only_time(endings):
    settings = published(serving__url="sqlite:///another.db")
    for path in Path(".mcta/store").rglob("*"):
        if path.suffix in endings:
            flip_a_bit(path)
    assert recovers(settings) and not list_failures(database(settings))


@pytest.mark.full
def test_a_store_behind_a_certificate_of_ones_own_works_with_aws_ca_bundle(monkeypatch):
    with SecureS3.running() as s3:
        settings = service(store__url=s3.new_bucket())
        monkeypatch.setenv("AWS_ENDPOINT_URL", s3.endpoint)
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        with pytest.raises(Unavailable, match="AWS_CA_BUNDLE"):
            run_day(settings, AS_OF, TODAY)
        monkeypatch.setenv("AWS_CA_BUNDLE", s3.certificate)
        assert recovers(settings)


def test_an_artists_name_of_any_length_is_published(database_url):
    tracks = pl.read_csv(demo().parent / "tracks.csv")
    long = "".join(map(chr, np.random.default_rng(0).integers(0x20000, 0x2A000, 3200)))
    tracks.with_columns(pl.col("artist").replace(tracks["artist"][0], long)).write_csv("tracks.csv")
    assert run_day(service(logs__tracks="tracks.csv", serving__url=database_url), AS_OF, TODAY).current
