import json
import os
import subprocess
import sys

import pytest

from mcta_tasks.shipped_files import SHIPPED

# In a process of its own, because importing Airflow changes logging and reads its home.
WITHOUT_LOGIN = """
import json
from fastapi.testclient import TestClient
from mcta_pages import Recommendations
client = TestClient(Recommendations.fastapi_apps[0]["app"])
paths = ["/", "/listener?user=7", "/artist", "/report?name=x.html", "/docs", "/redoc", "/openapi.json"]
print(json.dumps([client.get(path).status_code for path in paths]))
"""


@pytest.mark.full
def test_the_plugin_serves_nothing_without_airflows_login(tmp_path):
    environment = os.environ | {"AIRFLOW_HOME": str(tmp_path), "PYTHONPATH": str(SHIPPED / "plugins")}
    output = subprocess.check_output([sys.executable, "-c", WITHOUT_LOGIN], env=environment, text=True)
    assert json.loads(output.splitlines()[-1]) == [401] * 4 + [404] * 3
