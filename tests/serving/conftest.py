from contextlib import closing

import pytest

from mcta_tasks.serving.database import Database
from mcta_tasks.serving.reading import Reader


@pytest.fixture
def db(database_url):
    return Database(database_url)


@pytest.fixture
def reader(db):
    with closing(Reader(db)) as reader:
        yield reader
