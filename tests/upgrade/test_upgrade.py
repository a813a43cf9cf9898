"""What each release stored is served as it is, and outlives the first writes. See `record.py`."""

import json
import shutil
import tarfile
from datetime import date
from pathlib import Path

import psycopg
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from mcta_tasks.cli import app
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.history import quality_series
from mcta_tasks.settings import load_settings
from mcta_tasks.web.server import create_app

RELEASES = sorted(Path(__file__).parent.glob("*.tar.xz"))


def mcta(command):
    result = CliRunner().invoke(
        app, [word.replace("_", " ") for word in command.split()], catch_exceptions=False
    )
    return json.loads(result.stdout) if "--json" in command else result.stdout


def still_true(old, new):
    """A later release may say more."""
    if isinstance(old, dict):
        return all(still_true(value, new[key]) for key, value in old.items())
    return (
        len(old) == len(new) and all(map(still_true, old, new, strict=True))
        if isinstance(old, list)
        else old == new
    )


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_what_a_release_stored_is_served_and_kept(release, database_url, monkeypatch):
    with tarfile.open(release) as archive:
        archive.extractall(filter="tar")
    dialect = database_url.partition(":")[0]
    if dialect == "postgresql":
        with psycopg.connect(database_url) as connection:
            connection.execute(Path("dump.sql").read_text())
        monkeypatch.setenv("MCTA_SERVING_URL", database_url)
        shutil.rmtree(".mcta")  # so that the database alone must remember the erasure
    said, db = json.loads(Path("said.json").read_text())[dialect], Database(load_settings().database_url)
    view = "SELECT user_id, list, rank, track_id, score, reason FROM recommendations ORDER BY 1, 2, 3"
    stored = db.rows("SELECT format FROM mcta_database"), db.rows(view), quality_series(db)

    def serves_as_it_did():
        with TestClient(create_app(load_settings()), base_url="http://127.0.0.1") as client:
            paths = (
                "",
                "listener?user=u3",
                "artist?name=artist 2",
                "v1/users/u3/mixes",
                "v1/tracks/t2/similar",
            )
            assert [client.get(f"/{path}").status_code for path in paths] == [200] * len(paths)
            assert len(client.post("/v1/recommendations", json={"tracks": ["t2"]}).json()["items"]) == 10
        return all(still_true(answer, mcta(f"{ask} --json")) for ask, answer in said.items())

    assert serves_as_it_did() and all(stored)
    assert db.rows("SELECT format FROM mcta_database") == stored[0]
    assert "not blocked" in mcta("unblock t49")  # the first write
    assert serves_as_it_did() and (db.rows(view), quality_series(db)) == stored[1:]

    assert "rolled back" in mcta("run --as-of 2025-03-08")
    assert mcta("run --json")["version"] == 4
    users, _, _, tracks, *_ = map(set, zip(*db.rows(view), strict=True))
    assert users == {f"u{n}" for n in range(1, 24)} and "t1" not in tracks
    assert set(quality_series(db)) >= {row for row in stored[2] if row.as_of == date(2025, 3, 6)}
    assert not any(Path(".mcta", name).stat().st_mode & 0o007 for name in ("", "store"))
    mcta("rollback")
    assert db.rows(view) == stored[1]
