"""A run cut into tasks that share only the store. `task.py` is their command line."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import date, timedelta
from statistics import median
from typing import Any

from mcta_tasks.errors import Damaged
from mcta_tasks.pipeline import publish as publishing
from mcta_tasks.pipeline.calendar import are_strays
from mcta_tasks.pipeline.erasure import load_erasures
from mcta_tasks.pipeline.frozen import is_whole, resume, thaw
from mcta_tasks.pipeline.gates.judge import check
from mcta_tasks.pipeline.repair import repairing
from mcta_tasks.pipeline.report import NO_REPORT, recording_failure, warnings_in
from mcta_tasks.pipeline.run import Run, events_by_day, refuse_future
from mcta_tasks.pipeline.sources import freeze_logs
from mcta_tasks.pipeline.walk import build
from mcta_tasks.pipeline.work import make_part
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.history import record_failure
from mcta_tasks.settings import Settings
from mcta_tasks.store import open_place


def arrived(settings: Settings, as_of: date, today: date, waivers: Mapping[str, str]) -> dict[str, Any]:
    refuse_future(as_of, today)
    day, path = as_of - timedelta(1), settings.logs.path
    if day in settings.exclude.dates or "missing_logs" in waivers:
        return {"arrived": True, "why": f"The run does not wait for the logs of {day}."}
    with recording_failure(settings, as_of):
        if path and not (open_place(path).itself() or open_place(path).files()):
            return {"arrived": False, "why": f"There is no file at or under {path}."}
        days = events_by_day(freeze_logs(settings, load_erasures(settings), as_of), settings)
    found, usual = days.get(day, 0), median(days.get(day - timedelta(n), 0) for n in range(1, 15))
    why = f"The logs have {found:,} events on {day}. A usual day has {usual:,.0f}."
    return {"arrived": not are_strays(found, usual), "why": why}


def start(settings: Settings, as_of: date | None, today: date, waivers: Mapping[str, str]) -> dict[str, Any]:
    refuse_future(as_of or today, today)
    with recording_failure(settings, as_of):
        run = publishing.begin(settings, as_of, today, waivers)
    return {"id": run.id, "as_of": run.as_of.isoformat(), "chunks": run.chunks}


def part(settings: Settings, run_id: str, step: str, numbers: Sequence[int]) -> dict[str, Any]:
    """It leaves to `finish` a part that is Spark's to make, or whose inputs were erased or damaged."""
    with recording_failure(settings) as attempt, suppress(Damaged):
        job = attempt.of(run := thaw(settings, run_id)).job(step)
        if (
            settings.engine.kind != "spark"
            and is_whole(run)
            and all(needed.manifest() for needed in job.inputs)
        ):
            for n in numbers:
                if 0 <= n < job.parts:  # a run that was read again may have fewer
                    make_part(run, step, n)
            return {"made": True}
    return {"made": False}


def finish(settings: Settings, run_id: str, step: str) -> dict[str, Any]:
    def make(run: Run) -> dict[str, Any]:
        build(run, step)
        return {"warnings": warnings_in(check(run.job(step)))}

    return _resuming(settings, run_id, make)


def publish(settings: Settings, run_id: str) -> dict[str, Any]:
    return _resuming(settings, run_id, lambda run: asdict(publishing.publish(run)))


def failed(settings: Settings, as_of: date | None, message: str) -> dict[str, Any]:
    """For what no action can record by itself: a wait that timed out, or a process that was killed."""
    record_failure(Database(settings.database_url), as_of, message, NO_REPORT)
    return {}


def _resuming(settings: Settings, run_id: str, work: Callable[[Run], dict[str, Any]]) -> dict[str, Any]:
    with recording_failure(settings) as attempt:
        return repairing(settings, lambda: work(attempt.of(resume(settings, run_id))))
