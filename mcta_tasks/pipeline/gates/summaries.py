"""Counts taken in the worker, while a part's tables are in memory. `figures.py` adds up the parts."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array, matrix_of
from mcta_tasks.model.embedding import crowding
from mcta_tasks.model.kernels import kernel
from mcta_tasks.pipeline.inputs import count_listeners, count_tracks
from mcta_tasks.pipeline.items import unpack
from mcta_tasks.pipeline.parsed import unpack_log
from mcta_tasks.pipeline.run import Job, Run

Frames = Mapping[str, pl.DataFrame]
Counts = dict[str, Any]
SPOT_CHECKED_LISTENERS = 1_000
COMMONEST = 5


def summarise(job: Job, part: int, frames: Frames) -> Counts:
    missing = sum(len(table.schema) - frames[table.name].width for table in job.step.outputs)
    counts = {"missing_columns": missing, "nans": sum(_nans(s) for frame in frames.values() for s in frame)}
    own = BY_STEP.get(job.step.name)
    return counts | own(job.run, part, frames) if own and not missing else counts


def _nans(values: pl.Series) -> int:
    if isinstance(values.dtype, pl.List) and values.dtype.inner.is_float():
        values = values.explode()
    return int(values.is_nan().sum()) if values.dtype.is_float() else 0


def _score(run: Run, part: int, frames: Frames) -> Counts:
    newest = run.read_log(run.past_sources[-1:], part).head(SPOT_CHECKED_LISTENERS)
    logged, _ = unpack_log(newest, run.settings.exclude.dates, run.instant)
    return {"lost": len(logged.join(frames["listeners"], on="user_id", how="anti"))}


def _chart(run: Run, part: int, frames: Frames) -> Counts:
    """How many of the tracks that were heard the tracks file tells of."""
    listed = run.read_tracks_file().join(frames["chart"], on="track_id", how="semi")
    return {"listed": len(listed), "with_availability": listed["available"].count()}


def _embed(run: Run, part: int, frames: Frames) -> Counts:
    vectors = matrix_of(frames["vectors"]["vector"], run.settings.embedding.size)
    finite = np.isfinite(vectors).all(axis=1)
    return {
        "broken": int((~finite).sum()),
        "crowding": crowding(vectors[finite]),
        "listeners": count_listeners(run),
    }


def _cluster(run: Run, part: int, frames: Frames) -> Counts:
    return {"with_points": frames["points"]["user"].n_unique()}


def _recommend(run: Run, part: int, frames: Frames) -> Counts:
    lists = frames["lists"]
    starts, items = unpack(lists["items"])
    track = items["track"]
    repeating, signature = _inspect(starts, track, count_tracks(run))
    main = (
        lists.select("user_id", "list", "eligible")
        .with_columns(length=np.diff(starts), signature=signature)
        .filter(pl.col("list").is_in(["for_you", "discover"]))
    )
    served = main.group_by("user_id").agg(pl.col("list").n_unique()).filter(list=2)
    commonest = (
        main.filter(list="for_you")["signature"].value_counts().sort("count", "signature").tail(COMMONEST)
    )
    return {
        "served": len(served),
        "repeating": repeating + len(lists) - lists.n_unique(["user_id", "list"]),
        "short": int((main["length"] < main["eligible"].clip(0, run.settings.lists.length)).sum()),
        "commonest": {str(signature): count for signature, count in commonest.rows()},
    }


@kernel
def _inspect(starts: Array, track: Array, tracks: int) -> tuple[int, Array]:
    """How many lists have a track twice or one that does not exist, and a hash of each list."""
    last_seen_in, signature = np.full(tracks, -1, np.int32), np.zeros(len(starts) - 1, np.int64)
    faulty = 0
    for group in range(len(signature)):
        fault, value = False, np.int64(0)
        for i in range(starts[group], starts[group + 1]):
            if track[i] >= tracks or last_seen_in[track[i]] == group:
                fault = True
            else:
                last_seen_in[track[i]] = group
            value = (value * 1_000_003 + np.int64(track[i]) + 1) & 0xFFFFFFFFFF
        faulty, signature[group] = faulty + fault, value
    return faulty, signature


BY_STEP: dict[str, Callable[[Run, int, Frames], Counts]] = {
    "score": _score,
    "embed": _embed,
    "chart": _chart,
    "cluster": _cluster,
    "recommend": _recommend,
}
