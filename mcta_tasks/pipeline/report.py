"""What a run did, for the Runs page. It names no listener."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime
from typing import Any

from mcta_tasks.errors import GateFailed, MctaError
from mcta_tasks.pipeline.gates.judge import Verdict, describe, verdicts_of
from mcta_tasks.pipeline.plan import STEPS
from mcta_tasks.pipeline.run import Run
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.history import record_failure
from mcta_tasks.settings import Settings


def report_of(run: Run) -> dict[str, Any]:
    """It covers the steps that are made."""
    steps, gates, notes = [], [], []
    for name, step in STEPS.items():
        if manifest := run.job(name).manifest():
            parts = manifest["parts"]
            steps.append(
                {
                    "name": name,
                    "seconds": round(sum(part["seconds"] for part in parts), 3),
                    "rows": sum(part["rows"][step.outputs[0].name] for part in parts),
                    "reused": datetime.fromisoformat(manifest["made"]) < run.started,
                }
            )
            gates += verdicts_of(run.job(name))
    if [step["rows"] for step in steps if step["name"] == "score"] == [1]:
        notes.append(
            "`discover` is empty: it offers what only others have played, and there is one listener."
        )
    notes += [f"The check {name} was waived: {reason}" for name, reason in run.waivers.items()]
    return {"run": run.id, "steps": steps, "gates": gates, "notes": notes}


def warnings_in(verdicts: Iterable[Verdict]) -> list[str]:
    return [describe(verdict) for verdict in verdicts if verdict["verdict"] in ("warned", "waived")]


@contextmanager
def recording_failure(settings: Settings, as_of: date | None, run: Run | None = None) -> Iterator[None]:
    try:
        yield
    except MctaError as error:
        with suppress(MctaError, OSError):  # the database may be what failed
            if as_of:
                gated = run and isinstance(error, GateFailed)
                report = report_of(run) if run and gated else {"steps": [], "gates": [], "notes": []}
                record_failure(Database(settings.database_url), as_of, str(error), report)
        raise
