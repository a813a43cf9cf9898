import os
import signal
import subprocess
import sys
from compileall import compile_dir
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

import mcta_tasks
from mcta_tasks.engine.quick_import import own_this_process
from mcta_tasks.gates.validation import validate

pytest_plugins = ["tests.servers"]

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"

hypothesis_settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis_settings.load_profile("quick")

# A shell's background job ignores Ctrl-C, and so would every process that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

# No test may reach real AWS or read its user's own settings. Nothing listens on port 9.
for variable in [name for name in os.environ if name.startswith(("MCTA_", "AWS_", "AIRFLOW"))]:
    del os.environ[variable]
os.environ.update(
    AWS_ACCESS_KEY_ID="mcta-tests",
    AWS_SECRET_ACCESS_KEY="mcta-tests-secret",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_EC2_METADATA_DISABLED="true",
)


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked `full`")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


def pytest_sessionfinish(session):
    if hasattr(session.config, "workerinput"):
        return
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--full"):
        print(f"\n--full allows no skipped test, and {len(skipped)} skipped.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_configure():
    """As the command does. Great Expectations goes first, since its import of PySpark exits in a test."""
    compile_dir(Path(mcta_tasks.__file__).parent, quiet=1)  # else each process may compile it for itself
    own_this_process()
    validate([])


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data is not beside this checkout")
    return SHARED_DATA


@pytest.fixture(scope="session")
def mcta():
    """Run the command as a user does. It must end as `fails` says, and never in a traceback."""

    def run(*arguments, fails=False, under=(), **options):
        command = [*under, sys.executable, "-m", "mcta_tasks", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert "Traceback" not in result.stderr and bool(result.returncode) == fails, result.stderr
        return result

    return run
