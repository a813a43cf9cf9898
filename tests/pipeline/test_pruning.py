import os
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from mcta_tasks.engine.reservations import reservations_closed, reserve
from mcta_tasks.operations import tasks
from mcta_tasks.operations.explain import current_run
from mcta_tasks.operations.pruning import prune
from mcta_tasks.operations.publish import run_day
from mcta_tasks.serving.versions import list_versions
from tests.pipeline.service import AS_OF, TODAY, database, day, own_logs, published, rewrite, service

STORE = Path(".mcta/store")


def grow_old(days):
    for path in STORE.rglob("*"):
        os.utime(path, (time.time() - days * 86_400,) * 2)


def kept(folder):
    return len({path.parent for path in STORE.glob(f"{folder}/*/*")})


def test_outputs_go_by_their_age_and_models_last_but_the_current_ones_never():
    settings = published()
    run_day(settings, day(-1), TODAY)
    (STORE / "steps/notes.txt").write_text("Not ours to delete.")
    assert prune(settings).files == 0
    grow_old(4)
    prune(settings)
    assert (kept("steps/score"), kept("steps/embed"), kept("runs")) == (1, 2, 2)
    grow_old(100)
    prune(settings)
    assert (kept("steps/embed"), kept("runs"), kept("sources")) == (1, 1, 21)
    assert current_run(settings) and (STORE / "steps/notes.txt").exists()


def test_the_parsed_copy_of_a_corrected_file_goes():
    logs = own_logs()
    run_day(service(logs), AS_OF, TODAY)
    rewrite(logs / f"{day(-5)}.parquet", lambda frame: frame[1:])
    grow_old(4)
    assert run_day(service(logs), AS_OF, TODAY).moved and kept("sources") == 21


def test_the_current_version_and_the_one_before_it_outlive_their_time():
    settings = published(store__keep_version_days=0)
    for length in (7, 8):
        run_day(settings.changed({"lists.length": length}), AS_OF, TODAY)
    assert [version.number for version in list_versions(database(settings))] == [3, 2]


def test_what_a_running_job_made_is_kept_until_it_has_published():
    settings = published(store__keep_days=0, store__keep_version_days=0)
    run_id = tasks.start(settings, day(-1), TODAY, {})["id"]
    prune(settings)
    tasks.finish(settings, run_id, "score")
    prune(settings)
    assert kept("steps/score") == 2
    tasks.publish(settings, run_id)
    assert kept("steps/score") == 1


def test_a_reservation_waits_for_a_pruning_that_did_not_see_it(database_url):
    settings = service(serving__url=database_url)
    with ThreadPoolExecutor() as threads:
        with reservations_closed(settings) as reserved:
            late = threads.submit(reserve, settings, ["a folder"])
            assert not reserved and not wait([late], timeout=0.3).done
        late.result()
    with reservations_closed(settings) as reserved:
        assert reserved == {"a folder"}
