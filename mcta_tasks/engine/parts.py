"""Doing a job: each part writes its tables and a receipt, and the manifest then gathers the receipts."""

import time
from datetime import UTC, datetime

import polars as pl

from mcta_tasks.engine.erasures import stop_if_overtaken
from mcta_tasks.engine.inputs import Inputs, forget_shared
from mcta_tasks.engine.run import Job, Run
from mcta_tasks.engine.step import Step
from mcta_tasks.errors import Damaged
from mcta_tasks.store.receipts import read_receipt, sizes_under, write_frames, write_receipt


def make_part(run: Run, name: str, part: int) -> None:
    """All that a worker process, a mapped task or a Spark executor does. A finished part is not redone."""
    job, store, started = run.job(name), run.store, time.perf_counter()
    if read_receipt(store, _receipt(job, part), sizes_under(store, job.folder)):
        return
    inputs, step = Inputs(job), job.step
    frames = _declared(step, step.work(inputs, part) if step.chunked else step.work(inputs))
    missing = sum(len(table.schema) - frames[table.name].width for table in step.writes)
    counts = {"missing_columns": missing, "nans": sum(_nans(s) for frame in frames.values() for s in frame)}
    receipt = {
        "files": write_frames(store, {job.file(table, part): frames[table.name] for table in step.writes}),
        "rows": {table: len(frame) for table, frame in frames.items()},
        "counts": counts | (step.counts(inputs, part, frames) if step.counts and not missing else {}),
        "seconds": time.perf_counter() - started,
    }
    write_receipt(store, _receipt(job, part), receipt)
    stop_if_overtaken(store, run.erasures)


def seal(job: Job) -> None:
    forget_shared()
    store = job.run.store
    sizes = sizes_under(store, job.folder)
    parts = [found for part in range(job.parts) if (found := read_receipt(store, _receipt(job, part), sizes))]
    if len(parts) < job.parts:
        raise Damaged(f"Part of the {job.step.name} step's output is missing from the store. Run again.")
    manifest = {
        "as_of": job.run.as_of,
        "made": datetime.now(UTC),
        "files": {name: size for part in parts for name, size in part.pop("files").items()},
        "parts": parts,
    }
    write_receipt(store, f"{job.folder}/manifest.json", manifest)


def _declared(step: Step, made: pl.DataFrame | tuple[pl.DataFrame, ...]) -> dict[str, pl.DataFrame]:
    """The step's tables, with no column that is not declared. One that is missing is for the gate to find."""
    return {
        table.name: frame.select(
            pl.col(name).cast(kind) for name, kind in table.schema.items() if name in frame
        )
        for table, frame in zip(step.writes, made if isinstance(made, tuple) else (made,), strict=True)
    }


def _nans(values: pl.Series) -> int:
    if isinstance(values.dtype, pl.List) and values.dtype.inner.is_float():
        values = values.explode()
    return int(values.is_nan().sum()) if values.dtype.is_float() else 0


def _receipt(job: Job, part: int) -> str:
    return f"{job.folder}/part-{part}.json"
