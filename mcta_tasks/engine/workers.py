"""What runs the parts of a job: this process, worker processes, or Spark executors."""

import atexit
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from importlib import import_module
from multiprocessing import resource_tracker, set_start_method
from typing import Any

from mcta_tasks.engine.progress import counted
from mcta_tasks.engine.quick_import import is_own_process, own_this_process
from mcta_tasks.errors import Unavailable
from mcta_tasks.settings import Settings

MOST_WORKERS = 8
WORKER_ENVIRONMENT = {
    # The workers fill the cores, so their libraries need no threads of their own.
    **dict.fromkeys(["POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"),
    # Fresh memory costs a page fault for every 4 KB, so they keep what they free.
    **dict.fromkeys(["MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"], str(2**28)),
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:10000,narenas:1",
    "NUMPY_MADVISE_HUGEPAGE": "0",
}
STEPS, GATES = "steps", "gates"
# The gates start slowly and are needed late, so they take the moments when a core is idle.
NICENESS = {STEPS: 0, GATES: 8}

_pools: dict[str, tuple[Any, Any]] = {}
"""For each purpose, the pool and what it was started with."""
_starting = threading.RLock()
atexit.register(_pools.clear)  # loky complains if a pool outlives its own modules


def spread[T](
    settings: Settings, title: str, work: Callable[..., T], calls: Sequence[tuple], is_quick: bool = False
) -> list[T]:
    """`work(*call)` for each call, in order. A lone call, such as a global step, stays on this machine.

    What is quick would be done before a worker process had started.
    """
    if not calls:
        return []
    results: Iterable[T]
    if settings.engine.kind == "inline" or (is_quick and settings.engine.kind == "processes"):
        results = (work(*call) for call in calls)
    elif settings.engine.kind == "spark" and len(calls) > 1:
        from mcta_tasks.engine.spark import on_executors

        results = on_executors(settings, title, work, calls)
    else:
        results = _in_processes(STEPS, settings.engine.workers, work, calls)
    return list(counted(title, len(calls), results))


def aside[T](settings: Settings, work: Callable[..., T], *call: Any) -> T:
    """`work(*call)` in a process of its own, whose slow imports hold up neither this one nor the workers."""
    if settings.engine.kind == "inline" and is_own_process():
        return work(*call)
    return next(_in_processes(GATES, 1, work, [call]))


def stop_workers(aside_too: bool = False) -> None:
    _stop(STEPS)
    if aside_too:
        _stop(GATES)
    if spark := sys.modules.get("mcta_tasks.engine.spark"):
        spark.cancel()


def dismiss_workers() -> None:
    """They keep the memory that they have used, so let them go once they have finished."""
    _stop(STEPS, kill=False)


def start_workers(settings: Settings, *modules: str) -> None:
    """Have all the workers import these at once, and not each when its first work is waiting."""
    if settings.engine.kind == "processes":
        import loky

        with suppress(loky.BrokenProcessPool):  # their first work will say so
            _submit(STEPS, settings.engine.workers, _get_ready, [modules] * _count(settings.engine.workers))


def _in_processes[T](
    purpose: str, workers: int | None, work: Callable[..., T], calls: Sequence[tuple]
) -> Iterator[T]:
    import loky

    try:
        for future in _submit(purpose, workers, work, calls):
            yield future.result()
    except loky.BrokenProcessPool:
        _stop(purpose)
        raise Unavailable(
            "A worker process died, perhaps for lack of memory. "
            "Run again, or lower engine.workers or engine.chunk_events."
        ) from None


def _submit[T](
    purpose: str, workers: int | None, work: Callable[..., T], calls: Sequence[tuple]
) -> list[Future[T]]:
    import loky

    # A pool is kept only while the environment, and so the S3 endpoint, stays the same.
    environment = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    wanted = _count(workers), environment | WORKER_ENVIRONMENT
    with _starting:
        if purpose not in _pools or _pools[purpose][1] != wanted:
            _stop(purpose)
            start = os.getpid(), NICENESS[purpose]
            pool = loky.ProcessPoolExecutor(wanted[0], env=wanted[1], initializer=_follow, initargs=start)
            _pools[purpose] = pool, wanted
        # Workers start here, and inherit the mask: Ctrl-C is for the parent, even during their imports.
        resource_tracker.ensure_running()  # as it starts, it clears the mask
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return [_pools[purpose][0].submit(work, *call) for call in calls]
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _count(workers: int | None) -> int:
    import loky

    return workers or min(loky.cpu_count(), MOST_WORKERS)


def _get_ready(*modules: str) -> None:
    for module in modules:
        import_module(module)
    gc.freeze()  # loky collects garbage after a first call, and imports make none


def _stop(purpose: str, kill: bool = True) -> None:
    with _starting:
        if purpose in _pools:
            _pools.pop(purpose)[0].shutdown(kill_workers=kill)


def _follow(parent: int, niceness: int) -> None:
    """A worker ends when its parent does, even by kill -9."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    import loky.process_executor

    # loky takes a worker that has grown for a leak, and would pay for every import again.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    # It starts no process, but under any other method a lock that a library makes is reported as leaked.
    set_start_method("fork", force=True)
    own_this_process()
    os.nice(niceness)
    atexit.register(os._exit, 0)  # or it would spend a second taking its modules apart
    threading.Thread(target=watch, daemon=True).start()
