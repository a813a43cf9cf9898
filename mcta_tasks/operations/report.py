"""What a run did, for the Runs page. It names no listener."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from mcta_tasks.engine.run import Run
from mcta_tasks.errors import GateFailed, Held, MctaError
from mcta_tasks.gates.judge import Verdict, describe, verdicts_of
from mcta_tasks.logs.reasons import FAULTS
from mcta_tasks.settings import Settings

NO_REPORT: dict[str, Any] = {"steps": [], "gates": [], "notes": []}


def report_of(run: Run) -> dict[str, Any]:
    """It covers the steps that are made."""
    steps, gates, notes = [], [], []
    for job in run.jobs(*run.plan):
        if manifest := job.manifest():
            parts = manifest["parts"]
            steps.append(
                {
                    "name": job.step.name,
                    "arm": job.run.arm,
                    "seconds": round(sum(part["seconds"] for part in parts), 3),
                    "rows": sum(part["rows"][job.step.writes[0].name] for part in parts),
                    "reused": datetime.fromisoformat(manifest["made"]) < run.started,
                }
            )
            gates += verdicts_of(job)
    if [step["rows"] for step in steps if step["name"] == "score"][:1] == [1]:
        notes.append(
            "`discover` is empty: it offers what only others have played, and there is one listener."
        )
    notes += [f"The check {name} was waived: {reason}" for name, reason in run.waivers.items()]
    left_out = sum((Counter(log.left_out) for log in run.past_logs), Counter[str]())
    if broken := ", ".join(f"{rows:,} as {why}" for why, rows in left_out.items() if why in FAULTS):
        notes.append(f"Broken rows were left out: {broken}. `mcta inspect` says where they are.")
    return {"run": run.id, "steps": steps, "gates": gates, "notes": notes}


def warnings_in(verdicts: Iterable[Verdict]) -> list[str]:
    return [describe(verdict) for verdict in verdicts if verdict["verdict"] in ("warned", "waived")]


@dataclass
class Attempt:
    """What is known of a run so far."""

    as_of: date | None = None
    run: Run | None = None

    def of(self, run: Run) -> Run:
        self.as_of, self.run = run.as_of, run
        return run


@contextmanager
def recording_failure(settings: Settings, as_of: date | None = None) -> Iterator[Attempt]:
    attempt = Attempt(as_of)
    try:
        yield attempt
    except Held:
        raise  # its version says so
    except Exception as error:
        # An unforeseen error's own words may quote a listener.
        unforeseen = (
            f"It ended in an unforeseen {type(error).__name__}. The run's own output has the details."
        )
        with suppress(MctaError, OSError):  # the database may be what failed
            report = report_of(attempt.run) if attempt.run and isinstance(error, GateFailed) else None
            message = str(error) if isinstance(error, MctaError | OSError) else unforeseen
            record(settings, attempt.as_of, message, report or NO_REPORT)
        raise


def record(settings: Settings, as_of: date | None, message: str, report: dict[str, Any] = NO_REPORT) -> None:
    """A failure. Most tasks have none, and so need not import the database."""
    from mcta_tasks.serving.database import Database
    from mcta_tasks.serving.history import record_failure

    record_failure(Database(settings.database_url), as_of, message, report)
