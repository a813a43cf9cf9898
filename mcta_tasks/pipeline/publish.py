"""From logs to a served version: build, load aside, judge, move the pointer, prune."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from mcta_tasks.errors import GateFailed, MctaError
from mcta_tasks.pipeline.erasure import enforce, forgotten
from mcta_tasks.pipeline.frozen import freeze
from mcta_tasks.pipeline.gates.judge import failures_in
from mcta_tasks.pipeline.plan import STEPS
from mcta_tasks.pipeline.pruning import prune
from mcta_tasks.pipeline.report import recording_failure, report_of, warnings_in
from mcta_tasks.pipeline.reservations import release, reserve
from mcta_tasks.pipeline.run import Run, start_run
from mcta_tasks.pipeline.walk import build
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.versions import Version, find_version, go_live, hold_back, update_report
from mcta_tasks.settings import Settings
from mcta_tasks.store.keys import key_of


@dataclass(frozen=True)
class Published:
    version: int
    as_of: str
    listeners: int
    moved: bool
    """Whether this call moved the pointer."""
    current: bool
    why: str
    warnings: list[str]
    notes: list[str]


def run_day(
    settings: Settings, as_of: date | None, today: date, waivers: Mapping[str, str] | None = None
) -> Published:
    return publish(begin(settings, as_of, today, waivers))


def begin(
    settings: Settings, as_of: date | None, today: date, waivers: Mapping[str, str] | None = None
) -> Run:
    enforce(settings)
    with recording_failure(settings, as_of):
        run = freeze(start_run(settings, as_of, today, waivers))
    reserve(settings, run.folders)
    return run


def publish(run: Run) -> Published:
    """Safe to repeat: a run has one version, and one that was rolled back stays so."""
    settings, db = run.settings, Database(run.settings.database_url)
    key = key_of([run.job(name).key for name in STEPS], settings.artists.tracks)
    with recording_failure(settings, run.as_of, run):
        build(run, *STEPS)
        report = report_of(run)
        version = find_version(db, key) or _stage(db, run, key, report)
        if unjudged := version.state in ("staged", "held"):
            from mcta_tasks.pipeline.review import review

            report["gates"] += review(db, run, version)
            update_report(db, version, report)
    if unjudged and (failures := failures_in(report["gates"])):
        hold_back(db, version, failures)
        raise GateFailed(
            f"The last gate held back {version}, so listeners keep their lists.\n{failures}\n"
            f"To serve it anyway: mcta promote {version.number}"
        )
    outcome, warnings = go_live(db, version), warnings_in(report["gates"])
    version = find_version(db, key) or version
    try:
        release(settings, run.folders)
        prune(settings)
    except MctaError as error:  # the lists are out, so this is no reason to fail
        warnings.append(f"Old outputs were not pruned. {error}")
    return Published(
        version.number,
        run.as_of.isoformat(),
        version.listeners,
        outcome.moved,
        version.current,
        outcome.why,
        warnings,
        report["notes"],
    )


def _stage(db: Database, run: Run, key: str, report: dict) -> Version:
    from mcta_tasks.pipeline.edition import edition_of
    from mcta_tasks.serving.staging import stage

    return stage(db, edition_of(run, key, report), forgotten)
