import json
import os
import unicodedata
from pathlib import Path
from urllib.parse import quote

import pytest
from fastapi.testclient import TestClient

from mcta_tasks import Recommender
from mcta_tasks.serving.database import Database
from mcta_tasks.settings import Settings
from mcta_tasks.web.server import create_app
from tests.serving.contents import ODD_ID, publish


@pytest.fixture
def published():
    db = Database("sqlite:///.mcta/serving.db")
    publish(db, 1)
    publish(db, 2, shift=100)


def test_recommend_prints_one_json_value_and_imports_nothing_heavy(mcta, published):
    timed = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = mcta("recommend", ODD_ID, "--as-of", "2025-03-01", "-n", 1, "--json", env=timed)
    item = {"rank": 1, "track_id": "t1", "title": "<b>x</b>", "artist": "AC/DC", "score": 1}
    assert json.loads(result.stdout) == [item | {"reason": "You play it, a lot"}]
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "sqlalchemy" in imported
    assert not imported & {"polars", "numpy", "numba", "great_expectations", "alembic"}


def test_the_trending_list_is_marked_beside_the_json(mcta, published):
    result = mcta("recommend", "nobody", "--json")
    assert json.loads(result.stdout)[0]["reason"] == "Popular now" and "trending" in result.stderr


def test_the_command_python_and_the_route_give_the_same_radio(mcta, published):
    body = {"user_id": "7", "tracks": ["t1", "t50"], "skipped": ["t40"], "artists": ["abba"], "n": 4}
    body |= {"exclude": ["t51"], "exclude_artists": ["bjork"], "artist_cap": 0}
    options = (
        "t1 t50 --user 7 --skipped t40 --artist abba -n 4 --exclude t51 --exclude-artist bjork --artist-cap 0"
    )
    client = TestClient(create_app(Settings()), base_url="http://127.0.0.1")
    items = client.post("/v1/recommendations", json=body).json()["items"]
    assert [item["track_id"] for item in items[:2]] == ["t52", "t0"]
    assert json.loads(mcta("radio", *options.split(), "--json").stdout) == items
    assert Recommender.open().radio(**body).to_dicts() == items
    with pytest.warns(match="trending"):
        Recommender.open().radio(tracks="unknown")


def test_before_any_run_the_message_says_what_to_do(mcta):
    assert "mcta run" in mcta("recommend", "7", fails=True).stderr
    assert mcta("versions", "--json").stdout == "[]\n" and not Path(".mcta").exists()


def test_rollback_promote_block_and_export_change_what_is_read(mcta, published):
    mcta("rollback", "--hold")
    result = mcta("versions", "--json")
    assert [(v["version"], v["current"]) for v in json.loads(result.stdout)] == [(2, False), (1, True)]
    assert "hold" in result.stderr
    mcta("promote", 2)
    assert "No version has this id" in mcta("block", "t101", "t102", "Title 103").stdout.splitlines()[2]
    mcta("unblock", "t102")
    mcta("export", "lists.csv")
    assert "7,for_you,1,t102," in Path("lists.csv").read_text(encoding="utf-8")


def test_similar_ignores_letter_case_and_suggests_spellings(mcta, published):
    nearest = {"artist": "ABBA", "cosine": 0.25, "tracks": [{"track_id": "t0", "title": "Title 0"}]}
    assert json.loads(mcta("similar", "ac/dc", "--json").stdout) == [nearest]
    assert "Did you mean 'AC/DC'" in mcta("similar", "acdk", fails=True).stderr


def test_similar_takes_the_artist_matrix_as_it_is(mcta, shared_data):
    matrix = shared_data / "lastfm-germany" / "lastfm-matrix-germany.csv"
    found = json.loads(mcta("similar", "ABBA", "--logs", matrix, "-n", 3, "--json").stdout)
    assert [near["artist"] for near in found] == ["robbie williams", "elvis presley", "madonna"]


def test_serve_refuses_another_address_without_a_token(mcta):
    assert "MCTA_SERVING_TOKEN" in mcta("serve", "--host", "0.0.0.0", fails=True, timeout=60).stderr


def test_commands_and_routes_take_an_id_with_stray_spaces_or_in_another_unicode_form(mcta):
    settings = Settings()
    publish(Database(settings.database_url))
    typed = unicodedata.normalize("NFD", f"\t{ODD_ID} ".replace(" ü", "\tü"))
    assert "Blocked t1." in mcta("block", " t1\t").stdout
    assert json.loads(mcta("recommend", typed, "--json").stdout)[0]["track_id"] == "t2"
    with TestClient(create_app(settings), base_url="http://127.0.0.1") as client:
        assert not client.get(f"/v1/users/{quote(typed, safe='')}/recommendations").json()["fallback"]
        assert "for_you" in client.get("/listener", params={"user": typed}).text
        assert client.get("/v1/tracks/%20t2/similar").json()["items"]
