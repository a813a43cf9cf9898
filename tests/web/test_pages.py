import html
import re
import shlex
from datetime import date

import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from mcta_tasks.serving import history
from mcta_tasks.serving.reading import Taste
from mcta_tasks.serving.search import closest, words_of
from mcta_tasks.serving.staging import stage
from mcta_tasks.serving.takedowns import block
from mcta_tasks.serving.versions import hold_back, promote
from mcta_tasks.store import open_place
from mcta_tasks.web.pictures import taste_timeline
from mcta_tasks.web.rendering import TEMPLATES
from mcta_tasks.web.server import create_app
from tests.pipeline.service import published
from tests.serving.contents import GATE, ODD_ID, REPORT, contents, publish


def test_before_any_run_every_page_says_what_to_do(client):
    for path in ("/", "/listener?user=7", "/artist?name=abba", "/track"):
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
        "12,345 track ids",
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


def test_the_summary_hides_no_check_that_was_waived_overridden_or_not_run(db, client):
    kinds = [("passed", 1), ("passed", None), ("waived", 2), ("failed", 3)]
    gates = [GATE | {"verdict": verdict, "value": value, "check": verdict} for verdict, value in kinds]
    hold_back(db, stage(db, contents(1, report=REPORT | {"gates": gates})), "It failed.")
    assert "1 of 3 checks passed: 1 failed, 1 waived, 1 more had too little data" in client.get("/").text
    promote(db)
    page = client.get("/").text
    assert "1 of 3<small>1 overridden, 1 waived, 1 more had too little data" in page
    assert "failed <code>waived</code>" in page and "promoted all the same" in page


def test_runs_adds_up_what_was_played_from_each_list(db, client):
    rows = [
        ("2025-02-27", "discover", 1000, 3, 1),
        ("2025-02-28", "discover", 234, 4, 0),
        ("2025-02-28", "own", 9, 0, 0),
    ]
    usage = [dict(zip(["day", "list", "plays", "skips", "saves"], row, strict=True)) for row in rows]
    publish(db, report=REPORT | {"usage": usage})
    page = client.get("/").text
    assert 'discover<td class="n">1,234<td class="n">7<td class="n">1' in page and "Their own choice" in page
    assert '2025-02-28<td>discover<td class="n">234' in page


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


def test_explain_and_the_page_agree_on_what_is_left_of_each_taste(mcta):
    with TestClient(create_app(published()), base_url="http://127.0.0.1") as client:
        page = client.get("/listener?user=listener-002").text
    tastes = re.findall(r"<b>([^<]+)</b>\s*<small>\d+ tracks?.*?<b>(\d+%)</b> left", page, re.S)
    explained = mcta("explain", "listener-002").stdout
    assert tastes and all(left != "100%" for _, left in tastes)
    assert all(re.search(rf"{name} +\d+ +\d+ +{left}", explained) for name, left in tastes)


def test_a_wrong_address_gives_a_browser_a_page_and_a_program_json(client):
    browser = {"Accept": "text/html,*/*"}
    page = client.get("/no/such", headers=browser)
    assert page.status_code == 404 and "no such page" in page.text and '<base href="../">' in page.text
    assert "cannot be shown" in client.get("/?version=x", headers=browser).text
    assert client.get("/no/such").json() == client.get("/v1/such", headers=browser).json()


def test_with_no_lists_the_page_points_to_those_of_the_demo(settings, client):
    (settings.home / "demo").mkdir(parents=True)
    (settings.home / "demo" / "serving.db").touch()
    assert f"mcta serve --set home={settings.home}/demo" in html.unescape(client.get("/").text).replace(
        "'", ""
    )


def test_an_artists_page_has_neighbours_or_suggestions(db, client):
    publish(db)
    page = client.get("/artist?name=abba").text
    assert page.index("Björk") < page.index("AC/DC") < page.index("Title 4")
    assert "</small>ABBA" in client.get("/artist?name=aba").text
    alone = client.get("/artist?name=bjork").text
    assert "</small>Björk" in alone and "Too few listeners" in alone and 'href="track?find=t2"' in alone
    assert "No artist" in client.get("/artist?name=zzz").text


KNOWN = [
    "The Beatles",
    "David Bowie",
    "The Who",
    "The Cure",
    "R.E.M.",
    "Remy Zero",
    "The Guess Who",
    "Cursive",
]
KNOWN += [
    "Beatless",
    "Sigur Rós",
    "Simon & Garfunkel",
    "!!!",
    "The The",
    "Jay-Z",
    "周杰倫",
    "Queen & David Bowie",
]


@pytest.mark.parametrize(
    ("typed", "meant"),
    {
        "cure": "The Cure",
        "bowie": "David Bowie",
        "REM": "R.E.M.",
        "who": "The Who",
        "beetles": "The Beatles",
        "sigur ros": "Sigur Rós",
        "simon and garf": "Simon & Garfunkel",
        "jayz": "Jay-Z",
        "the": "The The",
    }.items(),
)
def test_an_artist_is_found_by_what_people_call_them(typed, meant):
    assert closest(typed, KNOWN, 3)[0] == meant


@given(st.lists(st.text(min_size=1).filter(words_of), min_size=1, max_size=8, unique=True))
def test_any_name_finds_itself_first(names):
    assert all(closest(name, names, 3)[0] == name for name in names)


def test_a_track_is_found_by_its_words_and_shows_its_id_its_neighbours_and_its_block(db, client):
    publish(db)
    found = client.get("/track", params={"find": "bjork title 2"}).text
    assert found.index("find=t20") < found.index("find=t200") and 'find=t21"' not in found
    page = client.get("/track?find=t1").text
    assert "&lt;b&gt;x" in page and "mcta block t1<" in page and page.index("=1+1") < page.index("Title 40")
    block(db, ["t1", "-$(not heard)"])
    assert "mcta unblock t1<" in client.get("/track?find=t1").text
    blocked = client.get("/track").text
    assert "2 tracks" in blocked and "&lt;b&gt;x" in blocked and "-$(not heard)" in blocked
    assert "No track" in client.get("/track?find=zzz").text


def test_an_id_in_a_command_stays_one_argument():
    command = TEMPLATES.from_string("{{ id | argument }}").render(id="-a; $(b) 'c")
    assert shlex.split(html.unescape(command)) == ["--", "-a; $(b) 'c"]


def test_reports_are_listed_by_time_and_models_and_nothing_else_is_served(settings, place_url):
    store, name = open_place(place_url), "evaluation-2025-03-01-default.als-0123abcd.html"
    store.write(f"reports/{name}", b"<main>Scores")
    store.write("other.html", b"private")
    with TestClient(
        create_app(settings.changed({"store.url": place_url})), base_url="http://127.0.0.1"
    ) as client:
        listed, report = client.get("/").text, client.get("/report", params={"name": name})
        assert client.get("/report?name=../other.html").status_code == 404
    assert f'href="report?name={name}"' in listed and "Served lists, als · as of 2025-03-01" in listed
    assert report.text.endswith("Scores") and 'href="./"' in report.text
    assert "sandbox" in report.headers["Content-Security-Policy"]


def test_a_taste_is_drawn_fading_as_in_the_published_table():
    large, small = (Taste("", size, size / 100, 46, 0.003 * 100 / size) for size in (80, 20))
    ridges = taste_timeline([large, small]).ridges
    assert [ridge.left for ridge in ridges] == pytest.approx([0.841558289, 0.501576069])
    assert ridges[1].radius == 0.5
