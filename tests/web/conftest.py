import pytest
from fastapi.testclient import TestClient

from mcta_tasks.serving.database import Database
from mcta_tasks.settings import Settings
from mcta_tasks.web.server import create_app


@pytest.fixture
def db(database_url):
    return Database(database_url)


@pytest.fixture
def settings(database_url):
    return Settings().changed({"serving.url": database_url})


@pytest.fixture
def client(settings):
    with TestClient(create_app(settings), base_url="http://127.0.0.1") as client:
        yield client
