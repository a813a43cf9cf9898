import json
import os
import subprocess
import sys

import pytest

from mcta_tasks.shipped_files import SHIPPED
from mcta_tasks.store import open_place

# In a process of its own, because importing Airflow changes logging and reads its home.
WITHOUT_LOGIN = """
import json
from fastapi import FastAPI
from fastapi.testclient import TestClient
from mcta_pages import Recommendations, current_s3_options, current_settings
from mcta_tasks.store import open_place

airflow, logged = FastAPI(), []
airflow.mount("/mcta", Recommendations.fastapi_apps[0]["app"])
airflow.add_middleware(Recommendations.fastapi_root_middlewares[0]["middleware"])

async def with_access_log(scope, receive, send):
    await airflow(scope, receive, send)
    logged.append(scope["query_string"].decode())

paths = ["", "listener?user=7", "artist", "report?name=x.html", "docs", "redoc", "openapi.json"]
statuses = [TestClient(with_access_log).get(f"/mcta/{path}").status_code for path in paths]
for mirrored in ("/plugin/mcta/listener?user=7", "/auth/login?next=%2Fplugin%2Fmcta%2Flistener%3Fuser%3D7"):
    TestClient(with_access_log).get(mirrored)
TestClient(with_access_log).get("/dags/mcta_daily?tab=runs")
report = open_place(current_settings().store_url, **current_s3_options()).read("x.html").decode()
print(json.dumps([statuses, "".join(logged), current_settings().database_url, report]))
"""


@pytest.mark.full
def test_the_plugin_needs_a_login_logs_no_id_and_uses_the_connections(tmp_path, s3):
    open_place(store := s3.new_bucket()).write("x.html", b"a report")
    keys = {"login": os.environ["AWS_ACCESS_KEY_ID"], "password": os.environ["AWS_SECRET_ACCESS_KEY"]}
    url = "postgresql://mcta:p%40ss@127.0.0.1:5432/lists"
    environment = os.environ | {
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW_CONN_LISTS": url,
        "MCTA_AIRFLOW_DATABASE_CONNECTION": "lists",
        "AIRFLOW_CONN_BUCKET": json.dumps(
            {"conn_type": "aws", "extra": {"endpoint_url": s3.endpoint}} | keys
        ),
        "MCTA_AIRFLOW_S3_CONNECTION": "bucket",
        "MCTA_STORE_URL": store,
        "AWS_SECRET_ACCESS_KEY": "not the one",
        "PYTHONPATH": str(SHIPPED / "plugins"),
    }
    output = subprocess.check_output([sys.executable, "-c", WITHOUT_LOGIN], env=environment, text=True)
    assert json.loads(output.splitlines()[-1]) == [[401] * 4 + [404] * 3, "tab=runs", f"{url}?", "a report"]
