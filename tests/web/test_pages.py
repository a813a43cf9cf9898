from datetime import date

import pytest

from mcta_tasks.serving import history
from mcta_tasks.serving.reading import Taste
from mcta_tasks.serving.staging import stage
from mcta_tasks.serving.versions import hold_back
from mcta_tasks.store import open_place
from mcta_tasks.web.pictures import taste_timeline
from tests.serving.contents import ODD_ID, REPORT, contents, publish


def test_before_any_run_every_page_says_what_to_do(client):
    for path in ("/", "/listener?user=7", "/artist?name=abba"):
        response = client.get(path)
        assert response.is_success and "mcta run logs/" in response.text


def test_runs_shows_steps_gates_quality_holds_and_failures(db, client):
    history.record_failure(db, date(2025, 3, 3), "The day is <thin>.", REPORT)
    assert "The day is &lt;thin&gt;." in client.get("/").text
    publish(db, 1, report=REPORT)
    hold_back(db, stage(db, contents(2, report={})), "Coverage fell.")
    history.record_quality(db, [(date(2025, 3, day), "trending", "all", day / 8, 30) for day in (1, 2)])
    page = client.get("/").text
    for shown in (
        "current",
        "12,345",
        "2.5 s",
        "0.4321",
        "Look at &lt;logs&gt;",
        "trending <b>0.250",
        "stopped",
    ):
        assert shown in page
    assert "mcta promote 2" in client.get("/?version=2").text
    assert "0.4321" in client.get("/?stopped=2025-03-03").text
    assert client.get("/?version=9").status_code == 404
    publish(db, 3)
    assert "thin" not in client.get("/").text


def test_a_listeners_page_has_tastes_lists_and_reasons_as_text(db, client):
    publish(db)
    page = client.get("/listener", params={"user": ODD_ID}).text
    for shown in (
        "&lt;b&gt;x&lt;/b&gt;",
        "You play it, a lot",
        "&lt;i&gt;friends",
        "54%",
        "halves in 11 days",
    ):
        assert shown in page
    assert "<b>x</b>" not in page and "<i>friends" not in page
    assert "has played" in client.get("/listener?user=solo").text
    unknown = client.get("/listener?user=00").text
    assert "Popular now" in unknown and 'href="listener?user=007"' in unknown


def test_an_artists_page_has_neighbours_or_suggestions(db, client):
    publish(db)
    page = client.get("/artist?name=abba").text
    assert page.index("Björk") < page.index("AC/DC") < page.index("Title 4")
    assert 'href="artist?name=ABBA"' in client.get("/artist?name=aba").text


def test_only_reports_are_served_from_the_store(settings, client):
    store = open_place(settings.store_url)
    store.write("reports/one.html", b"<p>Scores</p>")
    store.write("other.html", b"private")
    assert 'href="report?name=one.html"' in client.get("/").text
    report = client.get("/report?name=one.html")
    assert report.text == "<p>Scores</p>" and "sandbox" in report.headers["Content-Security-Policy"]
    assert client.get("/report?name=../other.html").status_code == 404


def test_a_taste_is_drawn_fading_as_in_the_published_table():
    large, small = (Taste("", size, size / 100, 46, 0.003 * 100 / size) for size in (80, 20))
    ridges = taste_timeline([large, small]).ridges
    assert [ridge.left for ridge in ridges] == pytest.approx([0.841558289, 0.501576069])
    assert ridges[1].radius == 0.5
