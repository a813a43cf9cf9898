"""Deleting old versions and outputs, by the time since they were made."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from mcta_tasks.engine.erasures import made_files
from mcta_tasks.engine.reservations import reservations_closed
from mcta_tasks.engine.run import RUNS
from mcta_tasks.engine.saved_runs import load
from mcta_tasks.errors import NoSuchRun
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.experiments import keep_served_days
from mcta_tasks.serving.versions import current_version, prune_versions
from mcta_tasks.settings import Settings
from mcta_tasks.steps import STEPS
from mcta_tasks.store import File, open_place

RUN_FOLDER = re.compile(rf"{RUNS}/[0-9a-f]{{24}}(?=/)")


@dataclass(frozen=True)
class Pruned:
    versions: list[int]
    files: int
    bytes: int


def prune(settings: Settings) -> Pruned:
    db, store, now = Database(settings.database_url), open_place(settings.store_url), datetime.now(UTC)
    keep_served_days(db)
    versions = prune_versions(db, now - timedelta(settings.store.keep_version_days))
    with reservations_closed(settings) as reserved:
        folders, days = defaultdict[str, list[File]](list), {}
        for file, match in made_files(store):
            folders[match["folder"]].append(file)
            days[match["folder"]] = _days_kept(settings, match["step"])
        for file in store.files(RUNS):
            if run := RUN_FOLDER.match(file.name):
                folders[run[0]].append(file)
                days[run[0]] = settings.store.keep_version_days
        needed = reserved | _behind_current_version(db, settings)
        old = [
            file
            for folder, files in folders.items()
            if folder not in needed
            and max(f.modified for f in files) < (now - timedelta(days[folder])).timestamp()
            for file in files
        ]
        store.delete(file.name for file in old)
    return Pruned(versions, len(old), sum(file.size for file in old))


def _days_kept(settings: Settings, step: str | None) -> float:
    """A weekly model serves for its week, and for a backfill of the week before."""
    weekly = step and step in STEPS and STEPS[step].weekly and settings.embedding.weekly
    return max(settings.store.keep_days, 14 if weekly else 0)


def _behind_current_version(db: Database, settings: Settings) -> set[str]:
    if version := current_version(db):
        with suppress(NoSuchRun):  # it was made in another store
            run = load(STEPS, settings, version.report.get("run", "none"))
            return {*run.own_folders, *(job.folder for job in run.jobs(*STEPS))}
    return set()
