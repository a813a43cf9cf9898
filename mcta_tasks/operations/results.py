"""What a run read and made, with text ids."""

from datetime import UTC, date, datetime

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.heard import read_heard
from mcta_tasks.engine.inputs import read_log
from mcta_tasks.engine.packed_logs import as_frame
from mcta_tasks.engine.parsed_files import read_names
from mcta_tasks.engine.run import Run
from mcta_tasks.model.arrays import Ragged, owners_of
from mcta_tasks.model.sampling import fingerprints, numbers_of
from mcta_tasks.model.songs import named_songs
from mcta_tasks.serving import items


def read_events(run: Run) -> pl.DataFrame:
    """Every event in the run's files, later ones too."""
    run = run.on(date.max)
    track_ids = read_names(run.store, run.past_logs).select("track_id").unique().collect()["track_id"]
    listeners, log = read_log(run)
    ids = (
        listeners["user_id"][owners_of(log.starts)],
        track_ids[numbers_of(log.values["track"], fingerprints(track_ids))],
    )
    events = as_frame(log).with_columns(ids).unique().drop("repeat")
    return events.sort("user_id", "timestamp", "event", "track_id")


def read_lists(run: Run, top: int) -> pl.DataFrame:
    track_ids = run.read(tables.RECORDINGS)["track_id"]
    chunks = (flatten(run.read(tables.LISTS, chunk), track_ids, top) for chunk in range(run.chunks))
    return pl.concat(chunks).sort("user_id", "list", "rank")


def flatten(lists: pl.DataFrame, track_ids: pl.Series, top: int) -> pl.DataFrame:
    """A row for each of the `top` tracks of each list: user_id, list, rank, track_id."""
    starts, shown = Ragged.unpacked(lists["items"], np.dtype(items.FIELDS))
    owner = owners_of(starts)
    rank = np.arange(1, len(shown) + 1) - starts[owner]
    kept = rank <= top
    return lists.select("user_id", "list")[owner[kept]].with_columns(
        rank=rank[kept], track_id=track_ids[shown["track"][kept]]
    )


def read_songs(run: Run) -> pl.DataFrame:
    """Each recording in the run's files: its track_id, its song's id, and that one's artist and labels."""
    recordings = named_songs(read_heard(run.store, run.heard, datetime.max.replace(tzinfo=UTC)))
    return recordings.select(
        "track_id", "labels", artist="performer", song=recordings["track_id"][recordings["song"]]
    )


def read_similar_artists(run: Run) -> pl.DataFrame:
    return run.read(tables.SIMILAR_ARTISTS)


def seconds_spent(run: Run) -> float:
    """The work behind the lists when it was done, weekly steps included, added up over the workers."""
    manifests = (job.manifest() for job in run.jobs_behind(run.plan))
    return sum(part["seconds"] for manifest in manifests if manifest for part in manifest["parts"])
