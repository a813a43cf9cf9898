"""A run written into the store, so that a task on another machine, or a later command, can open it."""

import re
from dataclasses import asdict, replace
from datetime import date, datetime
from typing import TYPE_CHECKING

from mcta_tasks.errors import MctaError
from mcta_tasks.pipeline.erasure import stored_erasures
from mcta_tasks.pipeline.plan import SECTIONS, STEPS
from mcta_tasks.pipeline.run import Occasion, Run, start_run
from mcta_tasks.pipeline.sources import SOURCES, Source, TracksFile
from mcta_tasks.settings import NAMES, Settings
from mcta_tasks.store import open_place
from mcta_tasks.store.checked import as_json, read_json
from mcta_tasks.store.format import check_format
from mcta_tasks.store.keys import key_of
from mcta_tasks.store.receipts import sizes_under

if TYPE_CHECKING:
    from mcta_tasks.serving.versions import Version

RUNS = "runs"
RUN_FOLDER = re.compile(rf"{RUNS}/[0-9a-f]{{24}}(?=/)")
NAMING_LISTENERS = {"exclude.accounts", "logs.listener"}
# The other settings hold secrets or belong to the machine. Each task reads them for itself.
FROZEN = {name for name in NAMES if name.partition(".")[0] in {*SECTIONS, "logs", "preset"}}
FROZEN = FROZEN - NAMING_LISTENERS | {"engine.chunk_events"}


def freeze(run: Run) -> Run:
    """The run with its id."""
    values = run.settings.model_dump(mode="json")
    flat = {f"{s}.{n}": v for s, inner in values.items() if isinstance(inner, dict) for n, v in inner.items()}
    record = {
        "settings": {name: value for name, value in (values | flat).items() if name in FROZEN},
        "as_of": run.as_of,
        # A file may be named for its owner.
        "sources": [asdict(source) | {"name": ""} for source in run.sources],
        "tracks_file": run.tracks_file and asdict(run.tracks_file),
        "occasion": asdict(run.occasion),
        "erasures": run.erasures,
        "waivers": run.waivers,
    }
    run_id = run.id or key_of(record, [flat[name] for name in sorted(NAMING_LISTENERS)])
    run.store.write(_name(run_id), as_json(record | {"started": run.started}))
    return replace(run, id=run_id, _jobs={})


def thaw(settings: Settings, run_id: str) -> Run:
    store = open_place(settings.store_url)
    check_format(store)
    if not (record := read_json(store, _name(run_id))):
        raise MctaError(
            f"There is no run {run_id} in {store.url('')}. It was pruned, or store.url differs between "
            "machines. Start the run again from its first task."
        )
    tracks_file, occasion = record.pop("tracks_file"), record.pop("occasion")
    return Run(
        settings.changed({name: value for name, value in record.pop("settings").items() if name in FROZEN}),
        date.fromisoformat(record.pop("as_of")),
        tuple(Source(**source) for source in record.pop("sources")),
        tracks_file and TracksFile(**tracks_file),
        occasion=Occasion(**{name: day and date.fromisoformat(day) for name, day in occasion.items()}),
        started=datetime.fromisoformat(record.pop("started")),
        id=run_id,
        **record,
    )


def is_whole(run: Run) -> bool:
    """Whether its parsed files are as it froze them, and no listener has been forgotten since."""
    sizes = sizes_under(run.store, SOURCES)
    return (
        stored_erasures(run.store).key == run.erasures
        and all(source.files.items() <= sizes.items() for source in run.sources)
        and (not run.tracks_file or f"{run.tracks_file.folder}/tracks.parquet" in sizes)
    )


def resume(settings: Settings, run_id: str) -> Run:
    """The run, which first reads its logs again if an erasure or damage has taken their parsed copies."""
    run = thaw(settings, run_id)
    if is_whole(run):
        return run
    again = start_run(run.settings, run.as_of, today=run.as_of, waivers=run.waivers)
    return freeze(replace(again, id=run_id, occasion=run.occasion, started=run.started))


def reopen(settings: Settings, version: "Version") -> Run:
    """The run that made a version, to read its outputs."""
    run_id = version.report.get("run", "")
    if read_json(open_place(settings.store_url), _name(run_id or "none")):
        run = thaw(settings, run_id)
        if all(run.job(name).manifest() for name in STEPS):
            return run
    raise MctaError(
        f"The store no longer has the steps' outputs for {version}: a listener was forgotten since, they "
        "were pruned, or store.url or exclude.accounts has changed. The next run makes them again."
    )


def _name(run_id: str) -> str:
    return f"{RUNS}/{run_id}/run.json"
