"""`mcta evaluate` and `mcta tune`, through the real steps."""

import json
import re
import shutil
import tomllib
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from mcta_tasks.cli import app
from mcta_tasks.engine.start import start_run
from mcta_tasks.errors import GateFailed, MctaError
from mcta_tasks.evaluation import bench
from mcta_tasks.evaluation.bench import Bench
from mcta_tasks.evaluation.entries import OURS, entry_for
from mcta_tasks.evaluation.past import midnight
from mcta_tasks.evaluation.scores import Scores
from mcta_tasks.evaluation.summary import findings
from mcta_tasks.evaluation.tuning import tunable, tune
from mcta_tasks.gates.judge import build
from mcta_tasks.operations.results import read_lists
from mcta_tasks.steps import STEPS
from tests.evaluation.conftest import AS_OF, UNTIL, events_and_catalogue, settings_for


@pytest.fixture(scope="module")
def command(demo):
    def run(name, *arguments):
        files = [demo / "logs", "--tracks", demo / "tracks.csv", "--set", f"home={demo / 'home'}"]
        words = map(str, [name, *files, "--set", "engine.kind=inline", *arguments])
        return CliRunner().invoke(app, list(words), catch_exceptions=False)

    return run


@pytest.fixture(scope="module")
def printed(command, demo):
    ablation = ["--ablate", "cluster.decay=0"]
    return command(
        "evaluate", "--models", "default,history,popular,eue", *ablation, "--plot", demo / "plot.png"
    )


def report_of(result):
    return Path(result.stdout.rpartition("Report: ")[2].strip())


def test_the_terminal_shows_paired_tables_for_the_last_date_that_can_be_scored(printed, demo):
    for text in (
        "New tracks, top 10",
        "Minus Served lists (95%)",
        "cluster.decay, on Cascade alone",
        f"As of {AS_OF}: 40",
    ):
        assert text in printed.stdout
    assert (demo / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_model_without_its_input_is_listed_as_not_run(printed):
    assert "eue was not run. It needs --posts" in printed.stdout


def test_a_variant_that_a_gate_stops_on_one_date_is_not_scored_and_its_reason_stays_text(
    command, monkeypatch
):
    def gated(run, *steps):
        if run.settings.cluster.decay == 0 and run.as_of == AS_OF:
            raise GateFailed("<b>Too few</b> points.")
        build(run, *steps)

    monkeypatch.setattr(bench, "build", gated)
    result = command(
        "evaluate", "--ablate", "cluster.decay=0", "--as-of", AS_OF, "--as-of", AS_OF - timedelta(1)
    )
    assert f"Cascade alone cluster.decay=0 was not run. As of {AS_OF}: <b>Too few</b>" in result.stdout
    page = report_of(result).read_text()
    assert "&lt;b&gt;Too few" in page and "Ablations" not in page


def test_the_report_is_in_the_store_and_names_no_listener_and_nothing_is_published(printed, demo):
    page = report_of(printed).read_text()
    assert report_of(printed).parent == demo / "home/store/reports"
    assert page.count("<svg") >= 9 and "shares a label" in page and "listener-0" not in page
    assert not (demo / "home/serving.db").exists()


def test_the_report_opens_with_who_won_and_sorts_its_rows(printed):
    page = report_of(printed).read_text()
    assert page.index("--set lists.rest_after=0") < page.index("<h2>")
    assert "-default.history.popular.mcta.ablations-" in report_of(printed).name
    for title, body in re.findall(r"<caption>(.+?), top 10</caption>(.*?)</table>", page, re.S)[:3]:
        names, ndcg = zip(*re.findall(r'"row">(.+?)</th><td>(.+?)<', body), strict=True)
        assert list(ndcg) == sorted(ndcg, reverse=True) and "Served lists" in names
        assert page.index(f"{title}: {names[0]} won") < page.index("<h2>")


def scores_of(*ndcg):
    listeners = pl.DataFrame({"user_id": range(len(ndcg)), "ndcg": ndcg}).with_columns(
        as_of=AS_OF, task=pl.lit("all")
    )
    return Scores(listeners, listeners, [0])


@pytest.mark.parametrize(
    ("served", "sentence"),
    [
        ([0.5, 0.5], "Served lists won, 25.0% ahead of als (NDCG 0.500 against 0.400). That is clear."),
        (
            [0.9, 0.1],
            "Served lists won, 25.0% ahead of als (NDCG 0.500 against 0.400). That could be chance.",
        ),
        ([0.1, 0.1], "als won, 300.0% ahead of Served lists (NDCG 0.400 against 0.100). That is clear."),
        ([0.4, 0.4], "Served lists and als tie, with an NDCG of 0.400."),
    ],
)
def test_a_finding_says_who_won_by_how_much_and_whether_it_is_clear(served, sentence):
    named = {
        "default": scores_of(*served * 4),
        "popular": scores_of(*[0.2] * 8),
        "als": scores_of(*[0.4] * 8),
    }
    assert findings(named) == [f"All tracks: {sentence}"]


def test_json_has_a_row_for_each_model_task_and_k_and_our_lists_beat_the_popular_tracks(command):
    rows = pl.DataFrame(json.loads(command("evaluate", "--models", "default,popular", "--json").stdout))
    assert rows.columns == ["model", "task", "k", "ndcg", "precision", "recall", "f1", "coverage"]
    assert len(rows) == rows.n_unique(["model", "task", "k"]) == (2 * 3 + 1) * 10
    for task in ("all", "new"):
        ours, popular = rows.filter(task=task, k=10)["ndcg"]
        assert ours > popular


def test_several_dates_are_averaged(command):
    def ndcg(*dates):
        options = [word for day in dates for word in ("--as-of", day)]
        return json.loads(command("evaluate", "--models", "history", "--json", *options).stdout)[9]["ndcg"]

    earlier = AS_OF - timedelta(7)
    assert ndcg(earlier, AS_OF) == pytest.approx((ndcg(earlier) + ndcg(AS_OF)) / 2)


def test_daily_is_the_mean_of_days_that_are_each_scored_alone(command):
    def ndcg(*options):
        rows = json.loads(command("evaluate", "--models", "history", "--json", *options).stdout)
        return {row["task"]: row["ndcg"] for row in rows if row["k"] == 10}

    daily = ndcg("--daily", "--days", 2, "--as-of", AS_OF)
    alone = ndcg("--days", 1, "--as-of", AS_OF, "--as-of", AS_OF + timedelta(1))
    together = ndcg("--days", 2, "--as-of", AS_OF)
    assert daily["all"] == alone["all"] != together["all"] and daily["new_artists"] == together["new_artists"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--models", "eue"], "eue was not run"),
        (["--days", 60], "nothing to score"),
        (["--days", 0], "evaluation.days"),
        (["--plot", "plot.txt"], "end in .png"),
    ],
)
def test_an_evaluation_that_cannot_be_made_says_why(command, arguments, message):
    with pytest.raises(MctaError, match=message):
        command("evaluate", *arguments)


def with_other_later_days(demo, folder):
    events, _ = events_and_catalogue(demo)
    later = pl.col("timestamp") >= midnight(AS_OF)
    changed = events.filter(later).with_columns(pl.col("track_id").reverse().str.replace("-01", "-new"))
    shutil.copytree(demo, folder, ignore=shutil.ignore_patterns("home"))
    for (day,), rows in changed.group_by(pl.col("timestamp").dt.date().alias("day")):
        rows.write_parquet(folder / f"logs/{day}.parquet")
    return folder


@pytest.mark.full
@pytest.mark.parametrize("model", OURS)
def test_changing_the_later_days_changes_none_of_our_lists(demo, tmp_path, model):
    def lists(folder):
        run = start_run(STEPS, entry_for(model, settings_for(folder)).settings, AS_OF, UNTIL)
        build(run)
        return read_lists(run, 10)

    assert len(lists(demo)) > 400
    assert_frame_equal(lists(demo), lists(with_other_later_days(demo, tmp_path / "other")))


def test_tune_mends_a_bad_setting_and_prints_it_as_toml_with_its_gain(command):
    text = command(
        "tune", "--model", "history", "--trials", 3, "--no-daily", "--set", "evaluation.history_half_life=0.1"
    ).stdout
    assert tomllib.loads(text)["evaluation"]["history_half_life"] >= 2
    assert f"untouched days from {AS_OF}" in text and "all tracks: +0." in text


def test_the_untouched_days_change_the_gain_but_not_the_choice(demo, tmp_path):
    def tuned(folder):
        settings = settings_for(folder).changed({"evaluation.history_half_life": 0.1})
        return tune(Bench(settings, UNTIL, print), tunable("history", settings), AS_OF, minutes=10, trials=3)

    first, second = tuned(demo), tuned(with_other_later_days(demo, tmp_path / "other"))
    assert first.changes == second.changes and first.gains != second.gains


@pytest.mark.full
def test_tuning_the_default_stops_when_its_minutes_are_over(command):
    options = ["--minutes", 0, "--days", 2, "--set", "evaluation.validation_dates=1", "--json"]
    found = json.loads(command("tune", *options).stdout)
    assert found["trials"] == 1 and [gain["task"] for gain in found["gains"]] == ["all", "new", "new_artists"]


@pytest.mark.full
def test_the_report_loads_nothing_else_and_its_plots_follow_light_and_dark(printed):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests, inks = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report_of(printed).as_uri())
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            inks.append(page.locator("svg text").first.evaluate("text => getComputedStyle(text).fill"))
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert len(requests) == 1 and inks == ["rgb(31, 35, 41)", "rgb(230, 233, 238)"]


@pytest.mark.full
def test_popular_and_history_agree_with_an_independent_scorer_on_the_real_log(mcta, shared_data):
    logs = shared_data / "lastfm-1k/logs"
    result = mcta("evaluate", logs, "--as-of", "2007-09-15", "--models", "popular,history", "--json")
    found = [row["ndcg"] for row in json.loads(result.stdout) if row["k"] == 10]
    assert found == pytest.approx([0.030, 0.010, 0.283, 0.010], abs=0.002)
