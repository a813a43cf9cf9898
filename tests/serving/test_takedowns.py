import random
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime

import pytest

from mcta_tasks.errors import MctaError
from mcta_tasks.serving import neighbours
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.radio import RadioRequest, up_next
from mcta_tasks.serving.reading import ListRequest
from mcta_tasks.serving.staging import stage
from mcta_tasks.serving.takedowns import block, erase, erasure_digests, unblock
from mcta_tasks.serving.versions import prune_versions, rollback
from tests.serving.contents import contents, digest, forgotten, frame, lists_of, publish


def stored(db):
    return {user for (user,) in db.rows("SELECT user_id FROM mcta_listeners")}


def test_a_block_shows_everywhere_at_once_and_outlives_the_version(db, reader):
    def shown():
        served = reader.snapshot()
        return [
            "t1" in str(found).replace("t10", "")
            for found in (
                db.rows("SELECT track_id FROM recommendations WHERE list = 'for_you'"),
                reader.recommend(ListRequest("7")),
                reader.recommend(ListRequest("nobody")),
                neighbours.nearest_tracks(served, "t2", 9),
                neighbours.nearest_artists(served, "ABBA", 9),
                up_next(reader, RadioRequest(tracks=["t2"])),
            )
        ]

    publish(db, 1)
    assert all(shown())
    assert block(db, ["t1", "t1"]) == ["t1"] and not any(shown())
    publish(db, 2)
    assert not any(shown())
    assert unblock(db, ["t1", "t2"]) == ["t1"] and all(shown())


def test_an_erased_listener_is_in_no_version_past_or_future(db, reader):
    publish(db, 1)
    publish(db, 2)
    assert erase(db, [digest("7")], forgotten) == 1
    assert db.rows("SELECT count(*) FROM mcta_lists") == [(16,)] and erasure_digests(db) == {digest("7")}
    rollback(db)
    assert reader.recommend(ListRequest("7")).fallback and not reader.recommend(ListRequest("007")).fallback
    publish(db, 3)
    assert "7" not in stored(db)
    with pytest.raises(MctaError, match="erasures"):
        stage(db, contents(4))


def test_an_erasure_during_a_load_catches_the_listener_already_loaded(db):
    with ThreadPoolExecutor(1) as pool:
        erasures = []

        def frames():
            yield frame(lists_of("gone"))
            erasures.append(pool.submit(erase, db, [digest("gone")], forgotten))
            wait(erasures, timeout=0.3)
            yield frame(lists_of("kept"))

        publish(db, lists=frames())
    assert erasures[0].result() == 1 and stored(db) == {"kept"}


def test_no_erased_id_is_left_in_sqlites_files(tmp_path):
    db, draw = Database(f"sqlite:///{tmp_path}/serving.db"), random.Random(1)
    users = [f"{draw.getrandbits(32):x}-{'secret' if n % 3 else 'public'}" for n in range(6000)]
    for day in (1, 2, 3):
        publish(db, day, lists=[frame([lists_of(user)[0] for user in users[n::6]]) for n in range(6)])
    prune_versions(db, datetime.now(UTC))
    erase(db, [digest(user) for user in users if "secret" in user], forgotten)
    files = b"".join(path.read_bytes() for path in tmp_path.glob("serving.db*"))
    assert (files.count(b"-secret"), b"-public" in files) == (0, True)
