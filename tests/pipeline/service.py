"""A small made-up service, and ways to run it and to look at what it serves."""

import re
import shutil
from dataclasses import replace
from datetime import date, timedelta
from functools import cache, wraps
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from mcta_tasks.demo.logs import write_demo_logs
from mcta_tasks.operations.publish import run_day
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.versions import list_versions
from mcta_tasks.settings import load_settings
from mcta_tasks.steps import STEPS

AS_OF = date(2025, 3, 1)
TODAY = AS_OF + timedelta(30)
QUICK = {"ranker.method": "blend", "embedding.sightings": 50, "embedding.size": 16, "lists.mixes": 1}
SCRATCH = TemporaryDirectory(prefix="mcta-tests-")


def day(n):
    return AS_OF + timedelta(n)


def demo(listeners=40):
    """Twenty daily files, the last for the day before AS_OF. Do not change them."""
    folder = Path(SCRATCH.name, str(listeners))
    if not folder.exists():
        write_demo_logs(folder, AS_OF, listeners, days=20)
    return folder / "logs"


def own_logs(listeners=40):
    return Path(shutil.copytree(demo(listeners), "logs")).absolute()


def rewrite(path, change):
    change(pl.read_parquet(path)).write_parquet(path)


def service(logs=None, **changes):
    """Settings, named as in `store__url`."""
    given = {"logs.path": str(logs or demo()), "engine.kind": "inline", **QUICK}
    return load_settings(given=given | {name.replace("__", "."): value for name, value in changes.items()})


def options(**changes):
    given = QUICK | {name.replace("__", "."): value for name, value in changes.items()}
    return [f"--set={name}={value}" for name, value in given.items()]


@cache
def _published_once():
    settings = service(home=Path(SCRATCH.name, "home"))
    run_day(settings, AS_OF, TODAY)
    return settings


def published(**changes):
    """Settings for a copy of a home in which the demo's logs are published as of AS_OF."""
    shutil.copytree(_published_once().home, ".mcta")
    return service(**changes)


def undisturbed():
    return served(_published_once())


def database(settings):
    return Database(settings.database_url)


def current(settings):
    return next((version for version in list_versions(database(settings)) if version.current), None)


def served(settings):
    rows = database(settings).rows("SELECT user_id, list, rank, track_id, reason FROM recommendations")
    return sorted(map(tuple, rows))


def stored_text(store):
    """Each file's bytes, and the text in its tables, which may be compressed."""
    texts = {}
    for file in store.files():
        data = texts[file.name] = store.read(file.name)
        for table in re.findall(rb"PAR1.*?xxh3:.*?PAR1", data, re.S):
            texts[file.name] += pl.read_parquet(table).select(pl.col(pl.String)).write_json().encode()
    return texts


def tamper(monkeypatch, step, change):
    """Pass the step's first table through `change`, as a fault in it would."""
    work = STEPS[step].work

    @wraps(work)
    def faulty(*arguments):
        made = work(*arguments)
        return (change(made[0]), *made[1:]) if isinstance(made, tuple) else change(made)

    monkeypatch.setitem(STEPS, step, replace(STEPS[step], work=faulty))
