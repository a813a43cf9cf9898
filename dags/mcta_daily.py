"""
### Make and publish the day's lists

A run as of a date reads the events before that date, 00:00 UTC. Each step ends with its quality gate.
`publish` loads the lists aside and then switches to them, so whatever fails, listeners keep the lists that
they have. **Lists** in the menu shows the versions, the gates' results and the lists.

- **On schedule**, a run is as of its own day, and first waits for the logs of the day before.
- **Triggered**, it is as of the date in the form. With none, it is as of the day after the last event.
- **Backfilled**, each day sees only its own past, and never displaces newer lists.

A fault that may pass is retried, and the retry keeps what was finished. A failed gate or bad input is not:
the task's log names the check, the value seen and the setting to look at. After mending the logs or the
settings, clear the whole run, since `start` freezes both. To go on regardless, trigger a run that waives
the check, with a reason.

`announce` updates the asset `mcta_recommendations`. It is skipped unless the current version moved.
"""

import json
import logging
import math
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from importlib import import_module
from typing import Any

from airflow.sdk import DAG, Asset, CronTriggerTimetable, Param, get_parsing_context, task
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException
from mcta_wiring import (
    PYTHON,
    SETTINGS,
    failure_notice,
    filled_in,
    in_the_forms_words,
    log_fields,
    log_last,
    notify,
    run_module,
    text_field,
)

from mcta_tasks.engine.quick_import import own_this_process
from mcta_tasks.engine.workers import WORKER_ENVIRONMENT
from mcta_tasks.errors import Unavailable
from mcta_tasks.settings import PRESETS

RECOMMENDATIONS = Asset("mcta_recommendations")
CRON = SETTINGS.airflow.schedule
DEADLINE = timedelta(minutes=SETTINGS.airflow.wait_minutes)
# Starting a task takes longer than making a chunk. Airflow by default maps no more than 1,024.
CHUNKS_PER_TASK, MOST_MAPPED = 4, 1024
# The steps' own interpreter lists them, since this one may lack their libraries.
LIST_STEPS = """
import json
from mcta_tasks.engine.step import outline
from mcta_tasks.steps import STEPS
print(json.dumps(outline(STEPS)))
"""
TASKS = "mcta_tasks.operations.tasks"
WHAT_NEXT = (
    "After mending the logs or a setting, clear the whole run and not only this task, since `start` froze "
    "both. To go on in spite of a check, trigger a new run with Waive and Reason filled in."
)


def steps() -> list[Any]:
    """As `outline` gives them. Every task reads this file anew, and needs to find only itself there."""
    if not (own := get_parsing_context().task_id):
        return json.loads(subprocess.check_output([*PYTHON, "-c", LIST_STEPS]))
    # The others get a stand-in, since `start` records its chunks for mapping only if it sees a mapped task.
    name = "step" if own in ("wait_for_logs", "start", "publish", "announce") else own.removesuffix("_chunks")
    return [(name, None, [], True)]


def act(action: str, **arguments: Any) -> dict[str, Any]:
    if __name__ == "__main__":  # all tasks share one process, which imports each library once
        own_this_process()
        return import_module(TASKS).perform(action, **arguments)
    # Mapped tasks fill the cores between them. Any other is mostly alone, so its Polars may have them all.
    variables = {k: v for k, v in WORKER_ENVIRONMENT.items() if action == "part" or k != "POLARS_MAX_THREADS"}
    code, lines = run_module(TASKS, json.dumps({"action": action, **arguments}), **variables)
    result: Any = next((json.loads(line) for line in reversed(lines) if line.startswith('{"')), {})
    if "error" in result:
        message = in_the_forms_words(result["error"])
        if result["retry"]:
            raise Unavailable(message)
        raise AirflowFailException(f"{message}\n{WHAT_NEXT}" if "run_id" in arguments else message)
    if code not in (0, 1):  # a traceback is recorded already
        record_failure(f"A task's process ended with code {code}, perhaps for lack of memory.")
    if code:
        raise Unavailable(f"Its process ended with code {code}. {''.join(lines[-1:])}")
    return result


def record_failure(message: str, as_of: str | None = None) -> None:
    """For the Runs page."""
    run_module(TASKS, json.dumps({"action": "failed", "as_of": as_of, "message": message}))


def run_options(context: Any) -> dict[str, Any]:
    form, run = filled_in(context), context["dag_run"]
    day = (run.logical_date or run.run_after).astimezone(UTC).date()
    # The form fills in the logical date with the present, which says nothing of the logs.
    chosen = not form["as_of"] and day != run.run_after.astimezone(UTC).date()
    given = {"logs.path": form["logs"], "logs.tracks": form["tracks"], "preset": form["preset"]}
    return {
        "as_of": str(day) if chosen or run.run_type in ("scheduled", "backfill") else form["as_of"],
        "given": {name: text for name, text in given.items() if text},
        "waive": (form["waive"] or "").replace(",", " ").split(),
        "reason": form["reason"],
    }


@task.sensor(
    mode="reschedule",
    poke_interval=min(max(DEADLINE.total_seconds() / 10, 1), 300),
    timeout=2 * 86_400,  # the deadline below comes first, and says more
)
def wait_for_logs(**context: Any) -> bool:
    run = context["dag_run"]
    if run.run_type != "scheduled":
        return True
    logs = act("arrived", **run_options(context))
    if not logs["arrived"] and datetime.now(UTC) > run.start_date + DEADLINE:
        message = (
            f"The logs did not come in {SETTINGS.airflow.wait_minutes:g} minutes, so nothing was published. "
            f"{logs['why']} Clear this run once they are there, or raise airflow.wait_minutes."
        )
        record_failure(message, run_options(context)["as_of"])
        raise AirflowFailException(message)
    return logs["arrived"]


@task(multiple_outputs=False)
def start(**context: Any) -> list[list[int]]:
    """Freeze the logs, the settings and the date, and share out the chunks"""
    run = act("start", **run_options(context))
    for key, value in run.items():
        context["ti"].xcom_push(key, value)
    tasks = min(max(2, math.ceil(run["chunks"] / CHUNKS_PER_TASK)), MOST_MAPPED)
    return [list(range(first, run["chunks"], tasks)) for first in range(tasks)]


@task(max_active_tis_per_dag=SETTINGS.engine.workers)
def make_chunks(run: str, step: str, numbers: list[int]) -> None:
    act("part", run_id=run, step=step, numbers=numbers)


# The days of a backfill take turns at a step, and so share the weekly models instead of each making them.
@task(max_active_tis_per_dag=1)
def finish(run: str, step: str, passed: list[str]) -> None:
    if step in passed:
        print("This week's output is in the store, and passed its gate as the run started.")
    else:
        act("finish", run_id=run, step=step)


@task(multiple_outputs=False)
def publish(run: str, **context: Any) -> dict[str, Any]:
    published = act("publish", run_id=run)
    # An earlier try may have moved the pointer, and been killed before it could say so.
    published["moved"] |= published["current"] and context["ti"].try_number > 1
    if warnings := published["warnings"]:
        try:
            notify(context, "\n".join([f"version {published['version']} has warnings.", *warnings]))
        except Exception:  # the lists are out, so this is no reason to fail
            logging.getLogger(__name__).exception("The notifier failed.")
    return published


@task(outlets=[RECOMMENDATIONS])
def announce(published: dict[str, Any], **context: Any) -> None:
    if not published["moved"]:
        raise AirflowSkipException(published["why"])
    context["outlet_events"][RECOMMENDATIONS].extra = {key: published[key] for key in ("version", "as_of")}


def form_fields() -> Any:
    fields = {
        **log_fields(),
        "preset": Param(SETTINGS.preset, type="string", enum=list(PRESETS), title="Preset", description=""),
        "waive": text_field("Waive", "Checks that may fail in this run, separated by commas."),
        "reason": text_field("Reason", "Why they are waived, for the record."),
    }
    for field in fields.values():
        field.description = f'{field.description} A backfill uses it only with "Override parameters" ticked.'
    about = "Empty: the day after the last event. Each day of a backfill has its own."
    return {"as_of": text_field("As of", about, format="date"), **fields}


with DAG(
    "mcta_daily",
    description="Make and publish the day's lists",
    doc_md=__doc__,
    tags=["mcta"],
    # Given as text, the line's meaning would depend on Airflow's `create_cron_data_intervals`.
    schedule=CronTriggerTimetable(CRON, timezone="UTC") if CRON and SETTINGS.logs.path else None,
    start_date=datetime(2000, 1, 1, tzinfo=UTC),
    catchup=False,
    default_args={
        "retries": SETTINGS.airflow.retries,
        "retry_delay": timedelta(seconds=30),
        "retry_exponential_backoff": 2,
        "on_retry_callback": log_last,
        "on_failure_callback": [failure_notice, log_last],
    },
    params=form_fields(),
) as dag:
    started: Any = wait_for_logs() >> start()
    finished: dict[str, Any] = {}
    for name, about, needs, chunked in steps():
        first = finished[name] = finish.override(task_id=name, doc_md=about)(
            started["id"], name, started["passed"]
        )
        if chunked and SETTINGS.engine.kind != "spark":  # Spark spreads the chunks itself
            mapped = make_chunks.override(task_id=f"{name}_chunks").partial(run=started["id"], step=name)
            first = mapped.expand(numbers=started)
            first >> finished[name]
        first.set_upstream([finished[need] for need in needs])
    version: Any = publish(started["id"])
    version.set_upstream([end for end in finished.values() if not end.operator.downstream_task_ids])
    announce(version)


if __name__ == "__main__":
    for name, operator in dag.task_dict.items():
        if about := "Publish" if name == "publish" else operator.doc_md:
            operator.on_success_callback = [
                lambda _, about=about: print(f"mcta finished: {about}", file=sys.__stdout__, flush=True)
            ]
    sys.exit(dag.test(logical_date=None).state != "success")
