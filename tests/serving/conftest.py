from contextlib import closing

import pytest

from mcta_tasks.serving.database import Database
from mcta_tasks.serving.reading import Reader
from tests.servers import Postgres


@pytest.fixture
def db(database_url):
    return Database(database_url)


@pytest.fixture
def reader(db):
    with closing(Reader(db)) as reader:
        yield reader


@pytest.fixture
def own_postgres():
    """Stopping the shared server would first write every other test's database to disk."""
    with Postgres.running() as server:
        yield server
