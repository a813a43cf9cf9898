from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from fastapi.testclient import TestClient

from mcta_tasks.serving.takedowns import block, erase
from mcta_tasks.serving.versions import rollback
from mcta_tasks.settings import Settings
from mcta_tasks.web.server import create_app
from tests.servers import free_port
from tests.serving.contents import ODD_ID, digest, forgotten, frame, lists_of, publish

LIST = "/v1/users/7/recommendations"
TOKEN = "a-token-of-enough-length"


def test_a_list_is_served_for_an_id_in_any_script(db, client):
    publish(db)
    body = client.get(f"/v1/users/{quote(ODD_ID, safe='')}/recommendations?list=discover&n=1&as_of=").json()
    item = {"rank": 1, "track_id": "t10", "title": "Title 10", "artist": "AC/DC", "score": 1}
    head = {"as_of": "2025-03-01", "version": 1, "list": "discover", "fallback": False, "note": None}
    assert body == head | {"arm": None, "items": [item | {"reason": "You play it"}]}


def test_versions_blocks_rollbacks_and_erasures_show_on_the_next_request(db, client):
    def first(query=""):
        body = client.get(LIST + query).json()
        return body["items"][0]["track_id"], body["fallback"]

    assert (client.get(LIST).status_code, client.get("/health").json()["status"]) == (503, "empty")
    publish(db, 1)
    assert first() == ("t1", False)
    publish(db, 2, shift=100)
    assert (first(), first("?as_of=2025-03-01")) == (("t101", False), ("t1", False))
    block(db, ["t101"])
    assert first() == ("t102", False)
    rollback(db)
    assert first() == ("t1", False)
    erase(db, [digest("7")], forgotten)
    assert first() == ("t30", True)


def test_the_replies_and_a_view_say_which_arm_a_listener_is_in(db, client):
    publish(db, 1)
    assert db.rows("SELECT * FROM arms") == []
    publish(db, 2, profiles={"7": {"arm": "bold"}, "007": {"arm": "control"}})
    paths = (LIST, "/v1/users/007/mixes", f"{LIST}?as_of=2025-03-01", "/v1/users/nobody/recommendations")
    assert [client.get(path).json()["arm"] for path in paths] == ["bold", "control", None, None]
    erase(db, [digest("007")], forgotten)
    assert db.rows("SELECT user_id, arm, version FROM arms") == [("7", "bold", 2)]


def test_requests_at_once_each_get_their_own_answer(db, client):
    def ask(n):
        response = client.get(f"/v1/users/u{n}/recommendations", params={"list": "for_you" if n % 7 else "x"})
        return response.json()["items"][0]["track_id"] if response.is_success else response.status_code

    publish(db, lists=[frame([row for n in range(90) for row in lists_of(f"u{n}", n)])])
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(ask, range(90))) == [f"t{n + 1}" if n % 7 else 404 for n in range(90)]


def test_mixes_neighbours_health_and_metrics(db, client):
    publish(db)
    [mix] = client.get("/v1/users/7/mixes").json()["mixes"]
    assert (mix["list"], mix["taste"]["size"], len(mix["items"])) == ("mix_1", 12, 2)
    assert client.get("/v1/artists/ac/dc/similar").json()["items"][0]["tracks"][0]["track_id"] == "t0"
    assert client.get("/v1/tracks/t1/similar?n=2").json()["items"][1]["track_id"] == "t40"
    assert client.post("/v1/recommendations", json={"tracks": ["t1"]}).json()["items"][0]["track_id"] == "t2"
    assert 0 <= client.get("/health").json()["age_seconds"] < 3600
    client.get("/v1/users/private/recommendations")
    metrics = client.get("/metrics").text
    assert 'count{route="recommendations",status="200"} 1.0' in metrics
    assert "mcta_version 1.0" in metrics and "private" not in metrics


def test_a_bad_request_is_a_4xx_that_names_the_cause(db, client):
    publish(db)
    for path, status, cause in [
        (f"{LIST}?n=0", 422, "n: "),
        (f"{LIST}?n=1001", 422, "1000"),
        (f"{LIST}?limit=3", 422, "limit"),
        (f"{LIST}?as_of=yesterday", 422, "as_of"),
        (f"{LIST}?as_of=2001-01-01", 404, "2001-01-01"),
        (f"{LIST}?list=mix_9", 404, "mix_1"),
        ("/v1/users/a%00/recommendations", 422, "user_id"),
        ("/v1/artists/abbba/similar", 404, "ABBA"),
        ("/v1/tracks/none/similar", 404, "none"),
    ]:
        response = client.get(path)
        assert response.status_code == status and cause in response.json()["detail"], path
    for body, status in [
        ('{"track": []}', 422),
        ('{"artist_cap": -1}', 422),
        (f'{{"artists": {[1] * 21}}}', 422),
        (f'{{"exclude": {[1] * 1001}}}', 422),
        ('{"tracks": ["\\ud800"]}', 422),
        (f'{{"tracks": {[1] * 101}}}', 422),
        ("[" * 100_000, 400),
        (" " * 300_000, 413),
    ]:
        response = client.post(
            "/v1/recommendations", content=body, headers={"Content-Type": "application/json"}
        )
        assert response.status_code == status


def test_without_a_token_only_local_names_are_answered():
    client = TestClient(create_app(Settings()))
    hosts = {
        "localhost:8000": 200,
        "[::1]:8000": 200,
        "music.example": 403,
        "127.0.0.1.example": 403,
        "[": 403,
    }
    assert {host: client.get("/", headers={"Host": host}).status_code for host in hosts} == hosts


def test_a_token_is_asked_for_everywhere_but_health():
    client = TestClient(create_app(Settings().changed({"serving.token": TOKEN})))
    for path in (LIST, "/", "/listener", "/report", "/metrics", "/openapi.json", "/health/", "/nothing"):
        assert client.get(path).status_code == 401
        assert client.get(path, headers={"Authorization": f"Bearer {TOKEN}x"}).status_code == 401
    assert client.get("/health").is_success
    assert client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).is_success
    assert client.get("/", auth=("anyone", TOKEN)).is_success


def test_a_database_that_is_down_is_a_503_without_the_password():
    url = f"postgresql://mcta:hunter2@127.0.0.1:{free_port()}/mcta"
    app = create_app(Settings().changed({"serving.url": url}))
    with TestClient(app, base_url="http://localhost") as client:
        for path in (LIST, "/v1/users/7/mixes", "/health", "/", "/listener"):
            response = client.get(path)
            assert response.status_code == 503 and "hunter2" not in response.text
        assert "mcta_database_up 0.0" in client.get("/metrics").text
