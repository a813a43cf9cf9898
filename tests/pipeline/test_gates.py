import json
import shutil
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from mcta_tasks.engine.start import start_run
from mcta_tasks.errors import GateFailed, MctaError
from mcta_tasks.gates import judge
from mcta_tasks.gates.judge import build, check, verdicts_of
from mcta_tasks.gates.suites import PRIVACY, PRIVACY_NAMES, waivers_of
from mcta_tasks.gates.validation import validate
from mcta_tasks.operations.publish import run_day
from mcta_tasks.serving.history import list_failures
from mcta_tasks.serving.items import ITEM
from mcta_tasks.settings import load_settings
from mcta_tasks.shipped_files import SHIPPED
from mcta_tasks.steps import STEPS, cluster
from mcta_tasks.steps.recommend import inspect_lists
from mcta_tasks.store import open_place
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
    service,
    stored_text,
    tamper,
)

LAST = f"{day(-1)}.parquet"


def tripped(settings, step, as_of=AS_OF, **more):
    """The checks of one step that did not pass."""
    run = start_run(STEPS, settings, as_of, TODAY, **more)
    try:
        build(run, step)
    except GateFailed as error:
        assert f"`{step}`" in str(error)
    return {v["check"]: v["verdict"] for v in verdicts_of(run.job(step)) if v["verdict"] != "passed"}


def items(change):
    return lambda lists: lists.with_columns(
        items=pl.Series([change(i) for i in lists["items"]], dtype=pl.Binary)
    )


def vectors(change, column="vector"):
    return lambda frame: frame.with_columns(pl.col(column).list.eval(change(pl.element())))


FAULTS = {
    "no_tracks": ("ingest", lambda frame: frame.clear(), "failed"),
    "missing_columns": ("neighbours", lambda frame: frame.drop("weights"), "failed"),
    "nan_values": ("neighbours", vectors(lambda x: x * float("nan"), "weights"), "failed"),
    "listeners_not_scored": ("score", lambda frame: frame.with_columns(pl.col("user_id") + "x"), "failed"),
    "broken_vectors": ("embed", vectors(lambda x: x / 0), "failed"),
    "collapsed_vectors": ("embed", vectors(lambda x: x + 100), "failed"),
    "crowded_vectors": ("embed", vectors(lambda x: x + 100), "warned"),
    "tracks_not_charted": ("chart", lambda frame: frame[1:], "failed"),
    "tracks_not_linked": ("link", lambda frame: frame[1:], "failed"),
    "broken_factors": ("factorise", vectors(lambda x: x + float("inf"), "factors"), "failed"),
    "no_factors": ("factorise", lambda frame: frame.clear(), "warned"),
    "tastes_miscounted": ("cluster", lambda frame: frame[1:], "failed"),
    "few_tastes": ("cluster", lambda frame: frame.clear(), "warned"),
    "no_lists": ("recommend", lambda frame: frame.clear(), "failed"),
    "listeners_lost": ("recommend", lambda f: f.filter(pl.col("user_id") != "listener-001"), "failed"),
    "duplicates": ("recommend", items(lambda packed: packed[: ITEM.size] + packed[: -ITEM.size]), "failed"),
    "short_lists": ("recommend", items(lambda packed: packed[: -ITEM.size]), "failed"),
    "same_list": (
        "recommend",
        items(lambda _: b"".join(bytes([n]).ljust(ITEM.size, b"\0") for n in range(50))),
        "failed",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_faulty_step_trips_its_check(name, monkeypatch):
    step, fault, verdict = FAULTS[name]
    settings = published()
    assert tripped(settings, step) == {}
    shutil.rmtree(f".mcta/store/steps/{step}")
    tamper(monkeypatch, step, fault)
    assert tripped(settings, step)[name] == verdict


def test_a_track_that_clustering_passes_over_stops_the_run(monkeypatch):
    settings, tastes = published(), cluster._tastes
    shutil.rmtree(".mcta/store/steps/cluster")
    monkeypatch.setattr(cluster, "_tastes", lambda *given: ((made := tastes(*given))[0], made[1][1:]))
    assert tripped(settings, "cluster")["tracks_not_clustered"] == "failed"


def test_great_expectations_is_asked_only_about_figures_that_it_has_not_judged(monkeypatch):
    settings, asked = published(), []
    monkeypatch.setattr(judge, "validate", lambda cases: asked.extend(cases) or validate(cases))
    run = start_run(STEPS, settings, day(-1), TODAY)
    build(run, "chart")
    assert not {"no_listeners", "tracks_not_charted", "nan_values"} & {
        check["meta"]["check"] for check, _ in asked
    }
    verdicts = [judge.judge(run, "chart", {"chart": {"tracks_lost": n}})[0] for n in (0, 1, 0, 1)]
    assert [verdict["verdict"] for verdict in verdicts] == ["passed", "failed"] * 2
    assert verdicts[0]["expected"] == "exactly 0"
    assert not [figures for _, figures in asked if "tracks_lost" in figures]


@pytest.mark.parametrize(("more", "expected"), [({}, 1), ({"strict_max": True}, 10)])
def test_a_plain_range_starts_great_expectations_only_once(monkeypatch, more, expected):
    run, asked = start_run(STEPS, service(), day(-1), TODAY), []
    check = PRIVACY["log"][0] | {"kwargs": {"column": "rows", "min_value": 2, "max_value": 5} | more}
    monkeypatch.setattr(judge, "load_suite", lambda *_: [check])
    monkeypatch.setattr(judge, "validate", lambda cases: asked.append(cases) or validate(cases))
    values = [0, 1, 2, 3, 4.5, 5, 6, 1e9, None, 4]
    verdicts = [judge.judge(run, "chart", {"chart": {"rows": value}})[0]["verdict"] for value in values]
    assert [v == "passed" for v in verdicts] == validate([(check, {"rows": value}) for value in values])
    assert len(asked) == expected


def test_every_check_is_documented():
    suites = [json.loads(path.read_text()) for path in (SHIPPED / "expectations").glob("*.json")]
    names = {check["meta"]["check"] for suite in suites for check in suite["expectations"]} | PRIVACY_NAMES
    manual = (SHIPPED / "docs/gates.md").read_text()
    assert {name for name in names if f"`{name}`" not in manual} == set()


def test_a_run_with_every_account_excluded_has_no_rows():
    everyone = [f"listener-{n:03}" for n in range(1, 41)]
    found = tripped(service(exclude__accounts=everyone), "score")
    assert {found[name] for name in ("no_listeners", "no_events", "no_scores")} == {"failed"}


def test_a_copy_of_the_logs_only_warns():
    logs = own_logs()
    shutil.copytree(demo(), logs / "again")
    assert tripped(service(logs), "score") == {"events_dropped": "warned"}
    shutil.copytree(demo(), logs / "and again")
    job = (run := start_run(STEPS, service(logs), AS_OF, TODAY)).job("score")
    build(run, "score")
    assert [v["value"] for v in check(job) if v["check"] == "events_dropped"] == [
        pytest.approx(2 / 3, abs=0.01)
    ]


def test_a_failed_day_is_listed_until_a_run_of_it_succeeds(mcta):
    settings, logs = published(), own_logs()
    rewrite(logs / LAST, lambda frame: frame.with_columns(user_id=pl.lit(None, pl.String)))
    with pytest.raises(GateFailed):
        run_day(service(logs), AS_OF, TODAY)
    assert f"The run as of {AS_OF} failed. The gate after `ingest`" in mcta("versions").stdout
    run_day(settings, AS_OF, TODAY)  # its version is older than the failure
    assert "failed" not in mcta("versions").stdout


def test_one_broken_file_stops_its_own_and_later_days_until_it_is_excluded():
    logs, broken = own_logs(), f"{day(-3)}.parquet"
    rewrite(logs / broken, lambda frame: frame.with_columns(user_id=pl.lit(None, pl.String)))
    with pytest.raises(GateFailed, match=r"rejected_rows: saw 1.0, expected at most 0.1.*exclude.files"):
        run_day(service(logs), AS_OF, TODAY)
    (failure,) = list_failures(database(service(logs)))
    assert "failed" in [gate["verdict"] for gate in failure.report["gates"]] and not current(service(logs))
    assert tripped(service(logs), "ingest", day(-3)) == {}
    assert tripped(service(logs, exclude__files=[broken]), "ingest") == {}
    assert tripped(service(logs, exclude__dates=[day(-3)]), "ingest") == {}


def test_a_few_broken_rows_only_warn():
    logs = own_logs()
    rewrite(logs / LAST, lambda f: f.with_columns(pl.when(pl.int_range(pl.len()) > 5).then("user_id")))
    assert tripped(service(logs), "ingest") == {"some_rejected_rows": "warned"}


@pytest.mark.parametrize("address", ["ann@example.com", "192.0.2.7"])
def test_an_address_stops_the_run_whatever_the_suite_and_is_stored_nowhere(address):
    logs = own_logs()
    rewrite(logs / LAST, lambda frame: pl.concat([frame, frame[0].with_columns(user_id=pl.lit(address))]))
    settings = own_suite("log", logs, column="rejected_share", max_value=1)
    with pytest.raises(GateFailed, match="identifying_ids: saw 1") as stopped:
        run_day(settings, AS_OF, TODAY, {"identifying_ids": "a waiver slipped past the command"})
    stored = stored_text(open_place(".mcta")).values()
    assert address not in str(stopped.value) and not any(address.encode() in data for data in stored)


def test_a_rare_address_stops_only_the_day_on_which_it_is_new_and_a_file_of_them_every_day():
    logs, old = own_logs(), "user_id,track_id,timestamp\n"
    rewrite(
        logs / f"{day(-2)}.parquet",
        lambda f: pl.concat([f, f[0].with_columns(user_id=pl.lit("a@example.com"))]),
    )
    rows = [f"listener-001,track-0001,2023-01-01 10:{n:02}:07\n" for n in range(40)]
    (logs / "old.csv").write_text("".join([old, *rows, "b@example.com,t,2023-01-01\nu,t,2023-01-01,x\n"]))
    assert tripped(service(logs), "ingest", day(-1))["identifying_ids"] == "failed"
    result = run_day(service(logs), AS_OF, TODAY)
    assert result.current and "2 as identifying_id" in result.notes[0] and "1 as malformed" in result.notes[0]
    assert not any(b"example.com" in text for text in stored_text(open_place(".mcta")).values())
    (logs / "old.csv").write_text(old + "".join(rows).replace("listener-001", "b@example.com"))
    assert tripped(service(logs), "ingest")["identifying_ids"] == "failed"


def test_a_thin_day_fails_only_with_enough_listeners_and_only_on_the_day_after():
    logs = own_logs(150)
    rewrite(logs / f"{day(-2)}.parquet", lambda frame: frame.gather_every(8))
    settings = service(logs)
    assert tripped(settings, "score", day(-1)) == {"thin_day": "failed", "quiet_day": "warned"}
    assert tripped(settings, "score", day(-1), waivers={"thin_day": "a holiday"})["thin_day"] == "waived"
    assert tripped(settings, "score") == {}
    assert "failed" not in tripped(service(logs, exclude__dates=[day(-2)]), "score", day(-1)).values()
    few = service(logs, exclude__accounts=[f"listener-{n:03}" for n in range(41, 151)])
    assert "thin_day" not in tripped(few, "score", day(-1))


def test_an_export_that_stops_in_the_morning_is_not_a_thin_day_unless_the_day_was_asked_for():
    logs = own_logs(150)
    rewrite(logs / LAST, lambda frame: frame.sort("timestamp").head(len(frame) // 8))
    assert tripped(service(logs), "score", None) == {"quiet_day": "warned", "stale_logs": "warned"}
    assert tripped(service(logs), "score")["thin_day"] == "failed"


def test_missing_logs_stop_a_service_and_only_warn_one_listener():
    assert tripped(service(), "score", day(20)) == {"missing_logs": "failed", "stale_logs": "warned"}
    assert tripped(service(demo(150)), "score", day(1))["missing_logs"] == "failed"
    assert tripped(service(demo(1)), "score", day(20)) == {"stale_logs": "warned"}


@pytest.mark.parametrize(
    ("listeners", "tracks", "plays"), [(1, 1, 1), (1, 80, 400), (30, 3, 300), (60, 300, 900)]
)
@pytest.mark.parametrize(("preset", "method"), [("default", "learned"), ("paper", "cascade")])
def test_small_one_day_logs_pass(listeners, tracks, plays, preset, method):
    random = np.random.default_rng(0)
    log = {"user_id": random.integers(listeners, size=plays), "track_id": random.integers(tracks, size=plays)}
    pl.DataFrame(log | {"timestamp": 1_700_000_000 + 5 * np.arange(plays)}).write_csv("log.csv")
    result = run_day(service("log.csv", preset=preset, ranker__method=method), None, TODAY)
    assert result.current and any("`discover` is empty" in note for note in result.notes) == (listeners == 1)


def own_suite(name, logs=None, kind="expect_column_values_to_be_between", **kwargs):
    Path("suites").mkdir(exist_ok=True)
    own = {
        "type": kind,
        "kwargs": kwargs,
        "severity": "critical",
        "meta": {"check": "own", "advice": "Ours."},
    }
    Path(f"suites/{name}.json").write_text(json.dumps({"expectations": [own] if kwargs else []}))
    return service(logs, gates__suites="suites")


def test_an_edited_suite_judges_a_stored_output_again():
    run = start_run(STEPS, published(), AS_OF, TODAY)
    assert check(run.job("merge"))
    assert tripped(own_suite("merged", column="rows", min_value=10**6), "merge") == {"own": "failed"}
    assert tripped(own_suite("merged", column="rows", min_value=0), "merge") == {}


@pytest.mark.parametrize(
    ("suite", "complaint"),
    [
        ({"name": "log"}, "one or more `expectations`"),
        ({"name": "logs", "column": "rows"}, "each named as one of"),
        ({"name": "log", "column": "rejected", "max_value": 1}, "has no column 'rejected'"),
        ({"name": "log", "column": "rejected_rows", "kind": "expect_column_to_exsit"}, "own is miswritten"),
        ({"name": "log", "column": "rejected_rows", "max_valeu": 1}, "own is miswritten"),
    ],
)
def test_a_miswritten_suite_is_an_error(suite, complaint):
    published()
    with pytest.raises(MctaError, match=complaint):
        tripped(own_suite(**suite), "ingest")


@pytest.mark.parametrize(
    ("name", "reason", "complaint"),
    [
        ("thin_day", " ", "needs a reason"),
        ("thin-day", "why", "mean thin_day"),
        ("identifying_ids", "why", "privacy"),
    ],
)
def test_a_waiver_needs_a_reason_and_a_check_that_may_be_waived(name, reason, complaint):
    with pytest.raises(MctaError, match=complaint):
        waivers_of(service(), [name], reason)


def test_the_kernel_finds_the_repeats_that_sets_find():
    random = np.random.default_rng(0)
    lists = [random.integers(21, size=random.integers(5)).astype(np.uint32) for _ in range(500)]
    starts = np.cumsum([0, *map(len, lists)])
    faulty, signature = inspect_lists(starts, np.concatenate(lists), 20)
    assert faulty == sum(len(set(tracks)) < len(tracks) or 20 in tracks for tracks in lists)
    assert len(set(signature)) == len({tuple(tracks) for tracks in lists})


@pytest.mark.full
def test_a_collapsed_embedding_of_the_real_log_is_stopped_before_clustering(shared_data):
    given = {"logs.path": str(shared_data / "lastfm-1k/logs"), "preset": "paper", "engine.kind": "inline"}
    settings = load_settings(["embedding.passes=5", "embedding.rate=0.025"], given)
    with pytest.raises(GateFailed, match="collapsed_vectors.*embedding.passes"):
        run_day(settings, date(2007, 9, 15), TODAY)
    assert not any(Path(".mcta/store/steps", step).exists() for step in ("link", "cluster"))


@pytest.mark.full
def test_the_quietest_days_of_the_real_log_and_of_80_of_its_listeners_pass(shared_data):
    log = pl.read_parquet(shared_data / "lastfm-1k/logs")
    for n, events in enumerate(
        [log, log.filter(pl.col("user_id").is_in(log["user_id"].unique().sort()[:80].implode()))]
    ):
        days = events.group_by(day=pl.col("timestamp").dt.date()).len().sort("day")
        days = days.with_columns(share=pl.col("len") / pl.col("len").rolling_median(14).shift())
        events.write_parquet(f"{n}.parquet")
        for quiet in days.filter(pl.col("day").dt.year() == 2007).sort("share")["day"][:2]:
            settings = service(f"{n}.parquet", score__window_days=30)
            assert "failed" not in tripped(settings, "score", quiet + timedelta(1)).values()
