"""What a run read and made, with text ids."""

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.model.arrays import owners_of
from mcta_tasks.pipeline.items import unpack
from mcta_tasks.pipeline.parsed import as_frame, track_numbers, unpack_log
from mcta_tasks.pipeline.plan import STEPS
from mcta_tasks.pipeline.run import Run
from mcta_tasks.serving.edition import FULL_SCORE


def read_events(run: Run) -> pl.DataFrame:
    """Every event in the run's files, later ones too."""
    sources = [source for source in run.sources if source.days]
    track_ids = run.read_names(sources, "track_id")["track_id"].unique()
    listeners, log = unpack_log(run.read_log(sources), run.settings.exclude.dates)
    ids = listeners["user_id"][owners_of(log.starts)], track_ids[track_numbers(log.values, track_ids)]
    events = as_frame(log).with_columns(ids).unique().drop("repeat")
    return events.sort("user_id", "timestamp", "event", "track_id")


def read_lists(run: Run, top: int) -> pl.DataFrame:
    track_ids = run.read(tables.TRACK_IDS)["track_id"]
    chunks = (flatten(run.read(tables.LISTS, chunk), track_ids, top) for chunk in range(run.chunks))
    return pl.concat(chunks).sort("user_id", "list", "rank")


def flatten(lists: pl.DataFrame, track_ids: pl.Series, top: int) -> pl.DataFrame:
    """A row for each of the `top` tracks of each list: user_id, list, rank, track_id, score."""
    starts, items = unpack(lists["items"])
    owner = owners_of(starts)
    rank = np.arange(1, len(items) + 1) - starts[owner]
    kept = rank <= top
    return lists.select("user_id", "list")[owner[kept]].with_columns(
        rank=rank[kept], track_id=track_ids[items["track"][kept]], score=items["score"][kept] / FULL_SCORE
    )


def read_catalogue(run: Run) -> pl.DataFrame:
    return run.read(tables.CHART, columns=list(tables.TRACKS.schema))


def read_similar_artists(run: Run) -> pl.DataFrame:
    return run.read(tables.SIMILAR_ARTISTS)


def seconds_spent(run: Run) -> float:
    """The work behind the lists when it was done, earlier dates included, added up over the workers."""
    jobs, wanted = {}, [run.job(name) for name in STEPS]
    while wanted:
        if (job := wanted.pop()).key not in jobs:
            jobs[job.key] = job.manifest()
            wanted += job.inputs
    return sum(part["seconds"] for manifest in jobs.values() if manifest for part in manifest["parts"])
