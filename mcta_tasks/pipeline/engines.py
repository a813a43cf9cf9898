"""What runs the parts of a job: this process, worker processes, or Spark executors."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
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
_aside: list[Any] = []


def spread(settings: Settings, title: str, work: Callable[..., T], calls: Sequence[tuple]) -> list[T]:
    """`work(*call)` for each call, in order. A lone call, such as a global step, stays on this machine."""
    if not calls:
        return []
    results: Iterable[T]
    if settings.engine.kind == "inline":
        results = (work(*call) for call in calls)
    elif settings.engine.kind == "spark" and len(calls) > 1:
        from mcta_tasks.pipeline.spark import on_executors

        results = on_executors(settings, title, work, calls)
    else:
        results = _in_processes(settings, work, calls)
    return list(counted(title, len(calls), results))


def aside(settings: Settings, work: Callable[..., T], *call: Any) -> T:
    """`work(*call)` in a process of its own, whose slow imports hold up neither this one nor the workers."""
    if settings.engine.kind == "inline":
        return work(*call)
    import loky

    if not _aside:
        _aside.append(
            loky.ProcessPoolExecutor(1, env=ONE_THREAD, initializer=_follow, initargs=(os.getpid(),))
        )
    with _watching():
        return _aside[0].submit(work, *call).result()


def stop_workers(aside_too: bool = False) -> None:
    while _pools:
        _pools.pop().shutdown(kill_workers=True)
    while aside_too and _aside:
        _aside.pop().shutdown(kill_workers=True)
    if spark := sys.modules.get("mcta_tasks.pipeline.spark"):
        spark.cancel()


def _in_processes(settings: Settings, work: Callable[..., T], calls: Sequence[tuple]) -> Iterator[T]:
    import loky

    workers = settings.engine.workers or min(loky.cpu_count(), MOST_WORKERS)
    # A pool is kept only while the environment, and so the S3 endpoint, stays the same.
    environment = {name: value for name, value in os.environ.items() if name.startswith("AWS_")} | ONE_THREAD
    pool = loky.get_reusable_executor(
        workers, timeout=IDLE_SECONDS, env=environment, initializer=_follow, initargs=(os.getpid(),)
    )
    _pools.add(pool)
    with _watching():
        for future in [pool.submit(work, *call) for call in calls]:
            yield future.result()


@contextmanager
def _watching() -> Iterator[None]:
    import loky

    try:
        yield
    except loky.BrokenProcessPool:
        _aside.clear()
        raise Unavailable(
            "A worker process died, perhaps for lack of memory. "
            "Run again, or lower engine.workers or engine.chunk_events."
        ) from None


def _follow(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and ends when the parent does, even by kill -9."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
