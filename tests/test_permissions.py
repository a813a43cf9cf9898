import os
from pathlib import Path

import pytest

from mcta_tasks.operations.erasure import forget
from mcta_tasks.operations.publish import run_day
from tests.pipeline.service import AS_OF, TODAY, service


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def test_nothing_that_a_run_writes_is_open_to_others_and_the_group_may_read_the_lists():
    settings = service(store__url="far/away", serving__url="sqlite:///lists.db")
    run_day(settings, AS_OF, TODAY)
    forget(settings, ["listener-001"])
    assert [path for path in Path().rglob("*") if path.stat().st_mode & 0o007] == []
    assert all(Path(f"lists.db{ending}").stat().st_mode & 0o040 for ending in ("", "-wal", "-shm"))


def test_a_folder_that_holds_other_things_too_keeps_its_permissions():
    Path("mine").mkdir()
    Path("mine/notes.txt").touch()
    run_day(service(home="mine", store__url="mine"), AS_OF, TODAY)
    assert {path.name for path in Path().rglob("*") if path.stat().st_mode & 0o007} == {"mine", "notes.txt"}
