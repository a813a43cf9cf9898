"""`mcta serve` as a process, seen by Schemathesis and by a browser."""

import os
import shutil
import subprocess
import sys

import httpx
import pytest

from tests.servers import free_port, wait_until
from tests.serving.contents import ODD_ID, REPORT, publish

pytestmark = pytest.mark.full


@pytest.fixture
def address(db, database_url, tmp_path, request):
    publish(db, report=REPORT)
    port, log = free_port(), tmp_path / "server.log"
    command = [
        sys.executable,
        "-m",
        "mcta_tasks",
        "serve",
        "--port",
        str(port),
        *getattr(request, "param", []),
    ]
    environment = os.environ | {"MCTA_SERVING_URL": database_url}
    with (
        log.open("w") as file,
        subprocess.Popen(command, env=environment, stdout=file, stderr=file) as server,
    ):
        try:
            wait_until(lambda: httpx.get(f"http://127.0.0.1:{port}/health").is_success)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
    assert "Traceback" not in log.read_text() and "/v1/users" not in log.read_text()


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_an_id_is_percent_decoded_once(db, address):
    publish(db, 2, users=["a%2Fb/c"])
    assert not httpx.get(f"{address}/v1/users/a%252Fb%2Fc/recommendations").json()["fallback"]


@pytest.mark.parametrize(("database_url", "address"), [("sqlite", ["--workers", "2"])], indirect=True)
def test_several_workers_answer_and_count_together(address):
    for _ in range(30):
        assert httpx.post(f"{address}/v1/recommendations", json={"tracks": ["t1"]}).json()["items"]
    assert 'count{route="radio",status="200"} 30.0' in httpx.get(f"{address}/metrics").text


def test_schemathesis_finds_no_5xx_and_no_answer_outside_the_schema(address):
    checks = "not_a_server_error,response_schema_conformance"
    options = ["--checks", checks, "--max-examples", "25", "--seed", "1", "--phases", "coverage,fuzzing"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{address}/openapi.json", *options]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0 and "Tested: 7" in result.stdout, result.stdout


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_pages_work_by_keyboard_on_a_phone_and_load_nothing_else(address):
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requested = browser.new_page(viewport={"width": 360, "height": 740}), []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(f"{address}/listener")
        for _ in range(page.locator("header a").count() + 1):
            page.keyboard.press("Tab")
        page.keyboard.type(ODD_ID)
        page.keyboard.press("Enter")
        expect(page.locator("#for_you li").first).to_contain_text("<b>x</b>")
        for url in (page.url, f"{address}/", f"{address}/artist?name=abba", f"{address}/radio?tracks=t1"):
            page.goto(url)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert all(url.startswith(address) for url in requested)
