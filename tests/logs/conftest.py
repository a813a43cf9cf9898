import json
from datetime import date
from pathlib import Path

import polars as pl
import pytest

from mcta_tasks.logs.events import read_log
from mcta_tasks.logs.summary import summarise
from mcta_tasks.settings import Settings
from mcta_tasks.settings.logs import Logs
from mcta_tasks.store import list_files
from mcta_tasks.tables import LEFT_OUT, LOG, NAMES


@pytest.fixture(scope="session")
def write():
    """Save text, bytes, records as JSON, or a frame as Parquet."""

    def save(name, content):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pl.DataFrame):
            content.write_parquet(path)
        else:
            content = json.dumps(content) if isinstance(content, list | dict) else content
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return save


@pytest.fixture(scope="session")
def read(write):
    """Read content as one log, and check what must hold for every log."""

    def parse(content, name="log.csv", **settings):
        log = read_log(list_files(write(name, content))[0], Logs(path=name, **settings))
        assert log.rows == len(log.events) + len(log.left_out) or "liked" in log.readings[0][1]
        for frame, table in (
            (log.events.drop("source", strict=False), LOG),
            (log.names, NAMES),
            (log.left_out, LEFT_OUT),
        ):
            assert frame.schema == table.empty().schema
        assert log.events.is_unique().all() and not any(column.has_nulls() for column in log.events)
        return log

    return parse


@pytest.fixture(scope="session")
def summary():
    return lambda path, **settings: summarise(
        Settings(logs=Logs(path=str(path), **settings)), date(2026, 1, 1)
    )
