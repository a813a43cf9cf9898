"""One real Airflow for all of these tests. Each task reads the settings anew, so a test may change them."""

import json
import os
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.dags.running import running_airflow
from tests.pipeline.cluster import as_toml

DATABASE_PASSWORD = "pass/word-of@the-database"


class Site:
    """An Airflow that reaches PostgreSQL and S3 only through its connections."""

    secrets = (DATABASE_PASSWORD, "pass%2Fword-of%40the-database", os.environ["AWS_SECRET_ACCESS_KEY"])

    def __init__(self, folder, postgres, s3):
        self.folder, self.postgres, self.s3 = folder, postgres, s3
        self.command = [sys.executable, "-m", "mcta_tasks", "airflow"]
        self.environment = {name: value for name, value in os.environ.items() if "ACCESS_KEY" not in name} | {
            "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "PYTHONPATH": str(Path(__file__).parent),
        }

    def configure(self, settings):
        own = {
            "engine.kind": "inline",
            "airflow.s3_connection": "bucket",
            "airflow.notifier": "notifier.ToFile",
            "airflow.notifier_arguments.file": str(self.folder / "notices"),
            "airflow.notifier_arguments.text": "{{ mcta_message }}",
        }
        lines = (f"{name} = {as_toml(value)}\n" for name, value in (own | settings).items())
        (self.folder / "next.toml").write_text("".join(lines))
        (self.folder / "next.toml").replace(self.folder / "mcta.toml")

    def connect(self, name, **fields):
        self.airflow.ask("connections", "POST", json={"connection_id": name, **fields})

    def new_places(self):
        """The settings for a new store and database, and that database's URL."""
        url = self.postgres.new_database()
        name = urlsplit(url).path.strip("/")
        server = {
            "host": "127.0.0.1",
            "port": self.postgres.port,
            "schema": name,
            "extra": '{"connect_timeout": 20}',
        }
        self.connect(name, conn_type="postgres", login="postgres", password=DATABASE_PASSWORD, **server)
        return {"store.url": self.s3.new_bucket(), "airflow.database_connection": name}, url

    def notices(self, run):
        file = self.folder / "notices"
        lines = file.read_text().splitlines() if file.exists() else []
        return [notice for notice in map(json.loads, lines) if run["dag_run_id"] in notice]


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres, s3):
    site = Site(tmp_path_factory.mktemp("with a space"), postgres, s3)
    site.configure({})
    with running_airflow(
        site.command, site.folder / ".mcta", cwd=site.folder, env=site.environment
    ) as site.airflow:
        keys = {"login": os.environ["AWS_ACCESS_KEY_ID"], "password": os.environ["AWS_SECRET_ACCESS_KEY"]}
        site.connect(
            "bucket",
            conn_type="aws",
            extra=json.dumps({"service_config": {"s3": {"endpoint_url": s3.endpoint}}}),
            **keys,
        )
        yield site
