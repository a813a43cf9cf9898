import os
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from mcta_tasks.errors import MctaError, Unavailable
from mcta_tasks.serving.database import Database, NothingPublished, query
from mcta_tasks.serving.reading import ListRequest, Reader
from mcta_tasks.serving.takedowns import block
from mcta_tasks.serving.versions import list_versions, prune_versions
from tests.servers import Pooler
from tests.serving.contents import publish

ROOT = Path(__file__).parents[2]
PUBLISH_UNTIL = """
import os, resource, signal, sys
from mcta_tasks.serving.database import Database
from tests.serving.contents import frame, pack, publish

def frames():
    yield frame([(f"u{n}", "for_you", big) for n in range(3000)])
    if sys.argv[2] == "killed":
        os.kill(os.getpid(), signal.SIGKILL)

big = pack([1] * 1000)  # in all more than SQLite's cache, so that pages reach the disk
if sys.argv[2] == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, 2**21))
publish(Database(sys.argv[1]), 2, lists=frames())
"""


def publish_until(url, fault):
    return subprocess.run([sys.executable, "-c", PUBLISH_UNTIL, url, fault], cwd=ROOT, capture_output=True)


def test_a_publisher_killed_half_way_leaves_the_old_version_and_no_debris(db, database_url, reader):
    publish(db, 1)
    assert publish_until(database_url, "killed").returncode == -signal.SIGKILL
    assert reader.recommend(ListRequest("7")).version == 1
    assert publish(db, 2).number == 2 and db.rows("SELECT count(*) FROM mcta_lists") == [(22,)]


def test_a_file_that_cannot_grow_is_a_clear_error_and_the_next_publish_works(tmp_path):
    db = Database(url := f"sqlite:///{tmp_path}/serving.db")
    publish(db, 1)
    assert b"Unavailable: The database" in publish_until(url, "full").stderr
    assert publish(db, 2).number == 2


@pytest.mark.full
def test_a_reader_sees_only_whole_lists_throughout_50_publishes(db, reader):
    def publish_all():
        for shift in range(1, 51):
            publish(db, 1, f"run-{shift}", shift)
            prune_versions(db, datetime.now(UTC))

    publish(db, 1, "run-0")
    seen, view = (
        set(),
        "SELECT version, track_id FROM recommendations WHERE user_id = '7' AND list = 'for_you'",
    )
    with ThreadPoolExecutor(1) as pool:
        publisher = pool.submit(publish_all)
        while not publisher.done():
            listing = reader.recommend(ListRequest("7"))
            seen.add(tuple((listing.version, item["track_id"]) for item in listing.items))
            seen.add(tuple(map(tuple, db.rows(f"{view} ORDER BY rank"))))
        publisher.result()
    whole = {tuple((v, f"t{track}") for track in (v, v + 1, v + 2, 299)) for v in range(1, 52)}
    assert len(seen) > 10 and seen <= whole


def test_a_newer_format_is_refused_by_readers_and_writers(db, reader):
    publish(db)
    reader.recommend(ListRequest("7"))
    with db.writing() as connection:
        query(connection, "UPDATE mcta_database SET format = 99")
    for use in (
        lambda: reader.recommend(ListRequest("7")),
        lambda: list_versions(db),
        lambda: publish(db, 2),
    ):
        with pytest.raises(MctaError, match="format 99.*Upgrade"):
            use()


def test_a_reader_makes_no_file_and_follows_one_that_is_replaced(tmp_path):
    db = Database(f"sqlite:///{tmp_path}/home/serving.db")
    with closing(Reader(db)) as reader:
        with pytest.raises(NothingPublished):
            reader.snapshot()
        assert not any(tmp_path.iterdir())
        for shift in (0, 5):
            publish(db, shift=shift)
            assert reader.recommend(ListRequest("7")).items[0]["track_id"] == f"t{1 + shift}"
            shutil.rmtree(tmp_path / "home")


@pytest.mark.parametrize(
    "url",
    ["mysql://u:hunter2@127.0.0.1/x", "hunter2", "postgresql://u:hunter2@hunter2@127.0.0.1/x", "sqlite://"],
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(MctaError, match="serving.url") as refusal:
        Database(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.full
def test_plain_sqlite3_reads_the_view_with_no_write_rights():
    if not shutil.which("sqlite3"):
        pytest.skip("sqlite3 is not on PATH")
    with tempfile.TemporaryDirectory() as folder:
        publish(Database(f"sqlite:///{folder}/serving.db"))
        for path in Path(folder).iterdir():
            path.chmod(path.stat().st_mode & 0o550)
        select = "SELECT * FROM recommendations WHERE user_id = 'solo'"
        Path(folder).chmod(0o550)
        who = {"user": "nobody", "group": 0} if os.geteuid() == 0 else {}  # one of the owner's group
        output = subprocess.check_output(["sqlite3", "serving.db", select], cwd=folder, text=True, **who)
    assert output == "solo|for_you|1|t5|1.0|You play it, a lot|2025-03-01|1\n"


@pytest.mark.full
def test_the_documented_role_reads_every_later_version_and_cannot_write(postgres):
    db = Database(url := postgres.new_database())
    publish(db, 1)
    grants = (ROOT / "docs" / "serving.md").read_text(encoding="utf-8").split("```sql\nCREATE ROLE")[1]
    with db.writing() as connection:
        connection.exec_driver_sql("CREATE ROLE" + grants.partition("```")[0])
    publish(db, 2)
    app, api = (Database(url.replace("postgres@", f"{role}@")) for role in ("music_app", "mcta_api"))
    with closing(app.dialect.open_plain()) as plain, closing(Reader(api)) as reader:
        assert plain.execute("SELECT DISTINCT version FROM recommendations").fetchall() == [(2,)]
        assert reader.recommend(ListRequest("7")).version == 2
    with pytest.raises(MctaError, match="permission denied"):
        publish(api, 3)


@pytest.mark.full
def test_postgresql_going_away_is_unavailable_until_it_is_back(own_postgres):
    db = Database(own_postgres.new_database().replace("postgres@", "postgres:hunter2@"))
    publish(db, 1)
    with closing(Reader(db)) as reader, closing(Reader(db)) as idle:
        assert reader.snapshot().version == idle.snapshot().version == 1
        with own_postgres.down():
            for use in (reader.snapshot, lambda: publish(db, 2)):
                with pytest.raises(Unavailable) as failure:
                    use()
                assert "hunter2" not in str(failure.value)
        publish(db, 2)
        assert reader.snapshot().version == idle.snapshot().version == 2


@pytest.mark.full
def test_publishing_and_reading_work_through_pgbouncer_in_transaction_mode(postgres):
    with Pooler.running() as pooler:
        db = Database(pooler.before(postgres))
        for day in (1, 2):
            publish(db, day)
            block(db, [f"t{n}" for n in range(100, 110)])
            with closing(Reader(db)) as one, closing(Reader(db)) as other:
                assert {reader.recommend(ListRequest("7")).version for reader in [one, other] * 10} == {day}


def test_an_old_sqlite_is_named_before_any_work(monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 31, 1))
    with pytest.raises(MctaError, match="needs 3.35"):
        Database("sqlite:///serving.db")


def test_a_statement_that_will_never_work_is_not_an_outage(db):
    publish(db)
    with pytest.raises(MctaError, match="refused"):
        db.rows("SELECT no_such_column FROM mcta_versions")
    if not db.dialect.local:
        with pytest.raises(MctaError, match="refused.*index row"):
            block(db, [os.urandom(3000).hex()])
