"""A run cut into tasks that share only the store. It never imports Airflow.

    python -m mcta_tasks.operations.tasks '{"action": "finish", "run_id": "…", "step": "score"}'

The other fields are the action's arguments. Under `given` are settings from the DAG's form, and under `waive`
and `reason` the waivers. The result is one line of JSON. A failure prints `{"error", "retry"}`.
Each task is a process, so only those that need the database import it.
"""

import gc
import json
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC, date, datetime, timedelta
from itertools import product
from statistics import median
from typing import Any

from pydantic import validate_call

from mcta_tasks.engine.calendar import are_strays, refuse_future
from mcta_tasks.engine.erasures import load_erasures
from mcta_tasks.engine.parsed_files import events_by_day
from mcta_tasks.engine.parsing import parse_logs
from mcta_tasks.engine.parts import make_part
from mcta_tasks.engine.quick_import import own_this_process
from mcta_tasks.engine.repair import repairing
from mcta_tasks.engine.run import Job, Run
from mcta_tasks.engine.saved_runs import is_whole, load, resume
from mcta_tasks.errors import Damaged, MctaError, Unavailable
from mcta_tasks.gates.judge import check
from mcta_tasks.gates.suites import waivers_of
from mcta_tasks.operations.building import build_or_settle
from mcta_tasks.operations.report import record, recording_failure, warnings_in
from mcta_tasks.settings import Settings, load_settings
from mcta_tasks.steps import STEPS
from mcta_tasks.store import open_place


def arrived(settings: Settings, as_of: date, today: date, waivers: Mapping[str, str]) -> dict[str, Any]:
    refuse_future(as_of, today)
    day, path = as_of - timedelta(1), settings.logs.path
    if day in settings.exclude.dates or "missing_logs" in waivers:
        return {"arrived": True, "why": f"The run does not wait for the logs of {day}."}
    with recording_failure(settings, as_of):
        if path and not (open_place(path).itself() or open_place(path).files()):
            return {"arrived": False, "why": f"There is no file at or under {path}."}
        days = events_by_day(parse_logs(settings, load_erasures(settings), as_of), settings.exclude.dates)
    found, usual = days.get(day, 0), median(days.get(day - timedelta(n), 0) for n in range(1, 15))
    why = f"The logs have {found:,} events on {day}. A usual day has {usual:,.0f}."
    return {"arrived": not are_strays(found, usual), "why": why}


def start(settings: Settings, as_of: date | None, today: date, waivers: Mapping[str, str]) -> dict[str, Any]:
    from mcta_tasks.operations.publish import begin

    refuse_future(as_of or today, today)
    with recording_failure(settings, as_of):
        run = begin(settings, as_of, today, waivers)
    passed = [name for name, step in STEPS.items() if step.weekly and _has_passed(run, name)]
    return {"id": run.id, "as_of": run.as_of.isoformat(), "chunks": run.chunks, "passed": passed}


def part(settings: Settings, run_id: str, step: str, numbers: Sequence[int]) -> dict[str, Any]:
    """It leaves to `finish` a part that is Spark's to make, or whose inputs were erased or damaged."""
    with recording_failure(settings) as attempt, suppress(Damaged):
        jobs = attempt.of(run := load(STEPS, settings, run_id)).jobs(step)
        if (
            settings.engine.kind != "spark"
            and is_whole(run)
            and all(needed.manifest() for job in jobs for needed in job.inputs)
        ):
            for job, n in product(jobs, numbers):
                if 0 <= n < job.parts:  # a run that was read again may have fewer
                    make_part(job.run, step, n)
            return {"made": True}
    return {"made": False}


def finish(settings: Settings, run_id: str, step: str) -> dict[str, Any]:
    def make(run: Run) -> dict[str, Any]:
        build_or_settle(_without_idle_workers(run, step), step)
        return {"warnings": [warning for job in run.jobs(step) for warning in warnings_in(check(job))]}

    return _resuming(settings, run_id, make)


def publish(settings: Settings, run_id: str) -> dict[str, Any]:
    from mcta_tasks.operations.publish import publish as publish_run

    return _resuming(settings, run_id, lambda run: asdict(publish_run(_without_idle_workers(run))))


def failed(settings: Settings, as_of: date | None, message: str) -> dict[str, Any]:
    """For what no action can record by itself: a wait that timed out, or a process that was killed."""
    record(settings, as_of, message)
    return {}


def _has_passed(run: Run, step: str) -> bool:
    """If not, the step's own task makes it, or says what is wrong."""
    with suppress(MctaError):
        return all(job.manifest() and check(job) for job in run.jobs(step))
    return False


def _without_idle_workers(run: Run, *steps: str) -> Run:
    """Workers take a second to start, and would only wait if these steps are all that is left."""
    own = {job.key: job for job in run.jobs(*steps)}
    needed = run.jobs_behind(steps or run.plan, stop=Job.manifest)
    is_sparks = run.settings.engine.kind == "spark" and any(job.parts > 1 for job in own.values())
    if is_sparks or any(job.key not in own and not job.manifest() for job in needed):
        return run
    return replace(run, settings=run.settings.changed({"engine.kind": "inline"}), _jobs={})


def _resuming(settings: Settings, run_id: str, work: Callable[[Run], dict[str, Any]]) -> dict[str, Any]:
    with recording_failure(settings) as attempt:
        return repairing(settings, lambda: work(attempt.of(resume(STEPS, settings, run_id))))


ACTIONS = {action.__name__: action for action in (arrived, start, part, finish, publish, failed)}


def perform(action: str, given: Mapping[str, Any] | None = None, **arguments: Any) -> dict[str, Any]:
    settings = load_settings(given=given)
    if "waive" in arguments:
        with recording_failure(settings):
            waivers = waivers_of(settings, arguments.pop("waive"), arguments.pop("reason"))
        arguments |= {"today": datetime.now(UTC).date(), "waivers": waivers}
    return validate_call(ACTIONS[action])(settings, **arguments)


if __name__ == "__main__":
    own_this_process()
    try:
        print(json.dumps(perform(**json.loads(sys.argv[1])), default=str))
    except (MctaError, OSError) as error:
        print(json.dumps({"error": str(error), "retry": isinstance(error, Unavailable | OSError)}))
        sys.exit(1)
    finally:
        gc.freeze()  # or Python would collect garbage on its way out
