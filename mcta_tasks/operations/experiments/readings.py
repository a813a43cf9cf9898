"""Taking an experiment's reading from the logs: after each run, and when someone asks."""

from datetime import date, timedelta

from mcta_tasks.engine import calendar
from mcta_tasks.engine.build import make
from mcta_tasks.engine.repair import repairing
from mcta_tasks.engine.reservations import release
from mcta_tasks.engine.run import Run
from mcta_tasks.engine.saved_runs import load
from mcta_tasks.engine.start import start_run
from mcta_tasks.engine.workers import spread
from mcta_tasks.errors import MctaError
from mcta_tasks.operations.experiments.measures import OF_THE_LISTS, sums_of
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.experiments import (
    Reading,
    Sums,
    experiments_served,
    last_reading,
    record_reading,
    served_days,
)
from mcta_tasks.serving.versions import current_version
from mcta_tasks.settings import Settings
from mcta_tasks.settings.experiment import Experiment
from mcta_tasks.steps import STEPS


def read_experiment(settings: Settings, today: date, name: str | None = None) -> Reading:
    """The one that was served last, unless another is named, from the logs as they are now."""
    db = Database(settings.database_url)
    if not (served := experiments_served(db)):
        raise MctaError("No experiment has been served. Declare one under [experiment], and run a day.")
    if not (days := served.get(name or next(iter(served)))):
        raise MctaError(f"No experiment {name!r} has been served. There are: {', '.join(served)}.")
    if not settings.logs.path and (version := current_version(db)):
        settings = load(STEPS, settings, version.report.get("run", "none")).settings

    def measure() -> None:
        run = start_run(STEPS, settings, min(max(days) + timedelta(1), today), today)
        make(run, ["ingest"], judge=lambda job: None, get_ready=lambda: None)
        record_reading(db, _reading(db, run, days))
        release(settings, run.folders)

    if min(days) < today:
        repairing(settings, measure)
    return last_reading(db, days)


def next_reading(db: Database, run: Run) -> Reading | None:
    """If the lists before this run's had arms, its logs have news of them. A backfill's may have none."""
    earlier = [experiment for day, experiment in served_days(db).items() if day < run.as_of]
    if earlier and (name := earlier[-1].name) and (run.occasion.served or run.as_of) <= run.as_of:
        return _reading(db, run, experiments_served(db)[name])
    return None


def _reading(db: Database, run: Run, served: dict[date, Experiment]) -> Reading:
    if min(served) < min(run.past_days):  # the logs no longer go back so far
        return last_reading(db, served)
    last = calendar.last_day(run.past_days, run.as_of)
    logged = [day for day in sorted(served) if day in run.past_days and day <= last]
    # Listeners move when an arm grows, so the count starts again.
    experiment = served[max(logged or served)]
    days = [day for day in logged if served[day] == experiment]
    reading = Reading(experiment=experiment, began=min(served), days=days)
    calls = [(run, chunk, reading) for chunk in range(run.chunks) if days]
    if parts := spread(run.settings, "Measure the arms", sums_of, calls):
        reading.sums = _added(parts)
    return reading


def _added(parts: list[dict[str, dict[str, Sums]]]) -> dict[str, dict[str, Sums]]:
    """The lists' own measures are left out if no event says that it came from a list."""
    has_source = any(arm[name].nonzero for part in parts for arm in part.values() for name in OF_THE_LISTS)
    return {
        arm: {
            name: Sums(*map(sum, zip(*(part[arm][name] for part in parts), strict=True)))
            for name in measures
            if has_source or name not in OF_THE_LISTS
        }
        for arm, measures in parts[0].items()
    }
