"""From logs to a served version: build, load aside, judge, move the pointer, prune."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, partial
from typing import Any

from mcta_tasks.code_stamp import code_stamp
from mcta_tasks.engine.calendar import refuse_future
from mcta_tasks.engine.erasures import forgotten
from mcta_tasks.engine.repair import repairing
from mcta_tasks.engine.reservations import release, reserve
from mcta_tasks.engine.run import FEWEST_CHUNKS, Run
from mcta_tasks.engine.saved_runs import save
from mcta_tasks.engine.start import start_run
from mcta_tasks.engine.workers import dismiss_workers
from mcta_tasks.errors import Held, MctaError
from mcta_tasks.gates.judge import failures_in
from mcta_tasks.gates.last_day import FEWEST_LISTENERS
from mcta_tasks.operations.building import build_or_settle
from mcta_tasks.operations.contents import contents_of, shaping_key
from mcta_tasks.operations.erasure import enforce
from mcta_tasks.operations.experiments.readings import next_reading
from mcta_tasks.operations.pruning import prune
from mcta_tasks.operations.quality import score_earlier
from mcta_tasks.operations.report import recording_failure, report_of, warnings_in
from mcta_tasks.operations.review import review
from mcta_tasks.operations.sample import Sample, sample_of
from mcta_tasks.operations.tracks_gate import describe_tracks, settle_rights
from mcta_tasks.operations.usage import usage_of
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.experiments import record_reading, refuse_changed_arms
from mcta_tasks.serving.history import record_quality
from mcta_tasks.serving.staging import stage
from mcta_tasks.serving.versions import (
    Move,
    Version,
    current_version,
    find_version,
    go_live,
    hold_back,
    list_versions,
    update_report,
)
from mcta_tasks.settings import Settings
from mcta_tasks.steps import STEPS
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
    refuse_future(as_of or today, today)
    with recording_failure(settings, as_of) as attempt:
        return repairing(settings, lambda: publish(attempt.of(begin(settings, as_of, today, waivers))))


def begin(
    settings: Settings, as_of: date | None, today: date, waivers: Mapping[str, str] | None = None
) -> Run:
    enforce(settings)
    current = current_version(db := Database(settings.database_url))
    # A service's lists were up to date when they were made, and an old export's were not.
    live = bool(current and current.listeners >= FEWEST_LISTENERS and current.was_fresh)
    run = start_run(STEPS, settings, as_of, today, waivers, live)
    refuse_changed_arms(db, settings.experiment, run.as_of)
    occasion = replace(run.occasion, served=current.as_of if current else None)
    run = save(replace(run, occasion=occasion, experiment=settings.experiment))
    reserve(settings, run.folders)
    return run


def publish(run: Run) -> Published:
    """Safe to repeat: a run has one version, and one that was rolled back stays so."""
    settings, db = run.settings, Database(run.settings.database_url)
    # An erasure makes other lists, but does not make a bad day good.
    shaping = shaping_key(run), run.experiment
    inputs = key_of(
        run.as_of, run.contents, shaping, settings.exclude.accounts, code_stamp("mcta_tasks.steps")
    )
    key = key_of([job.key for job in run.jobs(*STEPS)], settings.artists.tracks, run.erasures)
    build_or_settle(run, *STEPS)
    report: dict[str, Any] = (
        report_of(run)
        | describe_tracks(run)
        | {
            "inputs": inputs,
            "days": {str(day): run.digests[str(day)] for day in run.days},
            "usage": usage_of(run),
            "rules": _rules_of(settings),
            "arm_rules": {name: _rules_of(arm.settings) for name, arm in run.arms.items()},
        }
        | ({"experiment": run.experiment.model_dump()} if run.arms else {})
    )
    report["gates"] += settle_rights(db, run, report)
    undone = [v for v in list_versions(db) if v.state == "rolled_back" and v.as_of == run.as_of]
    version = next((v for v in undone if v.report.get("inputs", inputs) == inputs), None)
    version = version or find_version(db, key)
    sample = cache(partial(sample_of, run))
    with ThreadPoolExecutor(1) as aside:
        reading = aside.submit(next_reading, db, run)
        if run.chunks > FEWEST_CHUNKS:  # a small log's workers hold little, and a backfill needs them again
            aside.submit(dismiss_workers)
        contents = None if version else contents_of(run, key, report)
        # A core is idle while the lists are loaded.
        scores = None if version and version.current else aside.submit(score_earlier, db, run, sample)
        version = stage(db, contents, forgotten) if contents else version
    assert version
    if scores and scores.result():
        record_quality(db, scores.result())
    outcome, warnings = _judge_and_serve(db, run, version, report, sample)
    version = find_version(db, version.run) or version
    # The lists are out, so what follows is no reason to fail.
    try:
        if found := reading.result():
            record_reading(db, found)
    except MctaError as error:
        warnings.append(f"The experiment was not read. {error}")
    try:
        release(settings, run.folders)
        prune(settings)
    except MctaError as error:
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


def _rules_of(settings: Settings) -> dict[str, Any]:
    """What the API needs of the settings."""
    rules = settings.lists.model_dump(include={"length", "artist_cap", "for_you_artist_cap"})
    return rules | {"artist_tracks": settings.artists.tracks}


def _judge_and_serve(
    db: Database, run: Run, version: Version, report: dict[str, Any], sample: Callable[[], Sample]
) -> tuple[Move, list[str]]:
    """The outcome and the warnings. If another version becomes current meanwhile, it judges again."""
    current, gates = current_version(db), report["gates"]
    displaces = not version.current and (not current or current.as_of <= version.as_of)
    if version.state in ("staged", "held") or (version.state == "published" and displaces):
        gates = gates + review(db, run, version, sample())
        update_report(db, version, report | {"gates": gates})
        if failures := failures_in(gates):
            hold_back(db, version, failures)
            raise Held(
                f"The last gate held back {version}, so listeners keep their lists.\n{failures}\n"
                f"To serve it anyway: mcta promote {version.number}"
            )
    outcome = go_live(db, version, lambda now: (now and now.number) == (current and current.number))
    return (outcome, warnings_in(gates)) if outcome else _judge_and_serve(db, run, version, report, sample)
