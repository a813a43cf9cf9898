import json
import os
import subprocess
import sys

import pytest

from mcta_tasks.shipped_files import SHIPPED

# In a process of its own, because importing Airflow changes logging and reads its home.
WITHOUT_LOGIN = """
import json
from fastapi import FastAPI
from fastapi.testclient import TestClient
from mcta_pages import Recommendations, current_settings

airflow, logged = FastAPI(), []
airflow.mount("/mcta", Recommendations.fastapi_apps[0]["app"])

async def with_access_log(scope, receive, send):
    await airflow(scope, receive, send)
    logged.append(scope["query_string"].decode())

paths = ["", "listener?user=7", "artist", "report?name=x.html", "docs", "redoc", "openapi.json"]
statuses = [TestClient(with_access_log).get(f"/mcta/{path}").status_code for path in paths]
print(json.dumps([statuses, "".join(logged), current_settings().database_url]))
"""


@pytest.mark.full
def test_the_plugin_needs_a_login_logs_no_id_and_uses_the_connection(tmp_path):
    url = "postgres://mcta:p%40ss@127.0.0.1:5432/lists"
    environment = os.environ | {
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW_CONN_LISTS": url,
        "MCTA_AIRFLOW_DATABASE_CONNECTION": "lists",
        "PYTHONPATH": str(SHIPPED / "plugins"),
    }
    output = subprocess.check_output([sys.executable, "-c", WITHOUT_LOGIN], env=environment, text=True)
    assert json.loads(output.splitlines()[-1]) == [[401] * 4 + [404] * 3, "", url]
