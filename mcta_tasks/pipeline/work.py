"""Doing a job: each part writes its tables and a receipt, and the manifest then gathers the receipts."""

import time
from datetime import UTC, datetime
from importlib import import_module

import polars as pl

from mcta_tasks.errors import Unavailable
from mcta_tasks.pipeline.erasure import stop_if_overtaken
from mcta_tasks.pipeline.run import Job, Run
from mcta_tasks.store.receipts import read_receipt, sizes_under, write_frames, write_receipt


def make_part(run: Run, name: str, part: int) -> None:
    """All that a worker process, a mapped task or a Spark executor does. A finished part is not redone."""
    job, store, started = run.job(name), run.store, time.perf_counter()
    if read_receipt(store, _receipt(job, part), sizes_under(store, job.folder)):
        return
    from mcta_tasks.pipeline.gates.summaries import summarise

    frames = _work(job, part)
    summary = summarise(job, part, frames)
    receipt = {
        "files": write_frames(
            store, {job.file(table, part): frames[table.name] for table in job.step.outputs}
        ),
        "rows": {table: len(frame) for table, frame in frames.items()},
        "summary": summary,
        "seconds": time.perf_counter() - started,
    }
    write_receipt(store, _receipt(job, part), receipt)
    stop_if_overtaken(store, run.erasures)


def seal(job: Job) -> None:
    store = job.run.store
    sizes = sizes_under(store, job.folder)
    parts = [found for part in range(job.parts) if (found := read_receipt(store, _receipt(job, part), sizes))]
    if len(parts) < job.parts:
        raise Unavailable(f"Part of the {job.step.name} step's output is missing from the store. Run again.")
    manifest = {
        "as_of": job.run.as_of,
        "made": datetime.now(UTC),
        "files": {name: size for part in parts for name, size in part.pop("files").items()},
        "parts": parts,
    }
    write_receipt(store, f"{job.folder}/manifest.json", manifest)


def _work(job: Job, part: int) -> dict[str, pl.DataFrame]:
    """The step's tables, with no column that is not declared. One that is missing is for the gate to find."""
    work = getattr(import_module(f"mcta_tasks.pipeline.steps.{job.step.name}"), job.step.name)
    made = work(job.run, part) if job.step.chunked else work(job.run)
    return {
        table.name: frame.select(
            pl.col(name).cast(kind) for name, kind in table.schema.items() if name in frame
        )
        for table, frame in zip(job.step.outputs, made if isinstance(made, tuple) else (made,), strict=True)
    }


def _receipt(job: Job, part: int) -> str:
    return f"{job.folder}/part-{part}.json"
