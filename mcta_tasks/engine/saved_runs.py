"""A run written into the store, so that a task on another machine, or a later command, can open it."""

from dataclasses import dataclass, field, fields, replace
from datetime import date, datetime
from typing import Any

from pydantic import TypeAdapter

from mcta_tasks.engine.erasures import stored_erasures
from mcta_tasks.engine.parsed_files import PARSED, HeardFile, LogFile, TracksFile
from mcta_tasks.engine.run import RUNS, Occasion, Run
from mcta_tasks.engine.start import start_run
from mcta_tasks.engine.step import Plan
from mcta_tasks.errors import NoSuchRun
from mcta_tasks.settings import NAMES, Settings
from mcta_tasks.settings.experiment import Experiment
from mcta_tasks.store import open_place
from mcta_tasks.store.checked import as_json, read_json
from mcta_tasks.store.format import check_format
from mcta_tasks.store.keys import key_of
from mcta_tasks.store.receipts import sizes_under

NAMING_LISTENERS = ("exclude.accounts", "logs.listener")


@dataclass
class _Saved:
    as_of: date
    logs: tuple[LogFile, ...]
    tracks_file: TracksFile | None
    heard: HeardFile
    erasures: str
    waivers: dict[str, str]
    occasion: Occasion
    started: datetime
    experiment: Experiment = Experiment()
    kept: dict[str, str] = field(default_factory=dict)


SAVED = TypeAdapter(_Saved)


def save(run: Run) -> Run:
    """The run with its id. Settings that hold secrets or belong to the machine are for each task to read."""
    sections = {name.partition(".")[0] for step in run.plan.values() for name in step.settings}
    kept = [name for name in NAMES if name.partition(".")[0] in {*sections, "logs", "exclude", "preset"}]
    settings = run.settings.flat([*kept, "engine.chunk_events"])
    private = [settings.pop(name) for name in NAMING_LISTENERS]
    record: dict[str, Any] = SAVED.dump_python(
        _Saved(*(getattr(run, part.name) for part in fields(_Saved))), mode="json"
    )
    run_id = run.id or key_of(record | {"started": None}, settings, private, list(run.experiment.arms))
    run.store.write(f"{RUNS}/{run_id}/run.json", as_json(record | {"settings": settings}))
    return replace(run, id=run_id, _jobs={})


def load(plan: Plan, settings: Settings, run_id: str) -> Run:
    store = open_place(settings.store_url)
    check_format(store)
    if not (record := read_json(store, f"{RUNS}/{run_id}/run.json")):
        raise NoSuchRun(
            f"There is no run {run_id} in {store.url('')}. It was pruned, or store.url differs between "
            "machines. Start the run again from its first task."
        )
    return Run(plan, settings.changed(record["settings"]), **vars(SAVED.validate_python(record)), id=run_id)


def is_whole(run: Run) -> bool:
    """Whether its parsed files are as it left them, and no listener has been forgotten since."""
    sizes = sizes_under(run.store, PARSED)
    return (
        stored_erasures(run.store).key == run.erasures
        and all(log.files.items() <= sizes.items() for log in run.logs)
        and f"{run.heard.folder}/heard.parquet" in sizes
        and (not run.tracks_file or f"{run.tracks_file.folder}/tracks.parquet" in sizes)
    )


def resume(plan: Plan, settings: Settings, run_id: str) -> Run:
    """The run, which first reads its logs again if an erasure or damage has taken their parsed copies."""
    run = load(plan, settings, run_id)
    if is_whole(run):
        return run
    again = start_run(plan, run.settings, run.as_of, today=run.as_of, waivers=run.waivers)
    return save(
        replace(again, id=run_id, occasion=run.occasion, started=run.started, experiment=run.experiment)
    )
