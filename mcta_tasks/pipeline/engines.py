"""What runs the parts of a job: this process, or worker processes."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from mcta_tasks.errors import Unavailable
from mcta_tasks.pipeline.progress import counted
from mcta_tasks.settings import Settings

T = TypeVar("T")
MOST_WORKERS = 8
IDLE_SECONDS = 60
# The workers fill the cores, so their libraries need no threads of their own.
ONE_THREAD = dict.fromkeys(["POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")

_pools: set[Any] = set()


def spread(settings: Settings, title: str, work: Callable[..., T], calls: Sequence[tuple]) -> list[T]:
    """`work(*call)` for each call, in order."""
    if not calls:
        return []
    if settings.engine.kind == "inline":
        return list(counted(title, len(calls), (work(*call) for call in calls)))
    return list(counted(title, len(calls), _in_processes(settings, work, calls)))


def stop_workers() -> None:
    while _pools:
        _pools.pop().shutdown(kill_workers=True)


def _in_processes(settings: Settings, work: Callable[..., T], calls: Sequence[tuple]) -> Iterable[T]:
    import loky

    workers = settings.engine.workers or min(loky.cpu_count(), MOST_WORKERS)
    # A pool is kept only while the environment, and so the S3 endpoint, stays the same.
    environment = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    pool = loky.get_reusable_executor(workers, timeout=IDLE_SECONDS, env=environment | ONE_THREAD)
    _pools.add(pool)
    try:
        for future in [pool.submit(work, *call) for call in calls]:
            yield future.result()
    except loky.BrokenProcessPool:
        raise Unavailable(
            "A worker process died, perhaps for lack of memory. "
            "Run again, or lower engine.workers or engine.chunk_events."
        ) from None
