"""Make what a run lacks, and have each job judged.

The gates work beside the steps and not between them, since Great Expectations takes seconds to start.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import date
from graphlib import TopologicalSorter
from typing import Any

from mcta_tasks.engine.erasures import stop_if_overtaken
from mcta_tasks.engine.parts import make_part, seal
from mcta_tasks.engine.reservations import reserve
from mcta_tasks.engine.run import Job, Run
from mcta_tasks.engine.workers import spread, stop_workers
from mcta_tasks.errors import GateFailed

JOBS_AT_ONCE = 4
MAKE, JUDGE = "make", "judge"


def make(run: Run, steps: Iterable[str], judge: Callable[[Job], Any], get_ready: Callable[[], Any]) -> None:
    """It returns once these steps, and all that they need, have passed. `get_ready` prepares the judge."""
    reserve(run.settings, run.folders)
    jobs, judged, order = _order(run, list(steps))
    inline = run.settings.engine.kind == "inline"
    running: dict[Future[Any], tuple[str, str]] = {}
    with ThreadPoolExecutor(1 if inline else JOBS_AT_ONCE) as makers, ThreadPoolExecutor(1) as judges:
        try:
            if not inline and not all(job.manifest() for job in jobs.values()):
                judges.submit(get_ready)  # while a core is still idle
            while order.is_active():
                for kind, key in sorted(order.get_ready(), key=lambda ready: _urgency(jobs[ready[1]])):
                    if kind == MAKE:
                        running[makers.submit(_make, jobs[key], key in judged)] = kind, key
                    else:
                        running[(makers if inline else judges).submit(judge, judged[key])] = kind, key
                finished = wait(running, return_when=FIRST_COMPLETED).done
                for future in [future for future in running if future in finished]:
                    future.result()
                    order.done(running.pop(future))
        except BaseException as error:
            makers.shutdown(wait=False, cancel_futures=True)
            stop_workers(aside_too=not isinstance(error, Exception))
            if isinstance(error, Exception) and not isinstance(error, GateFailed):
                _raise_the_cause(run, [future for future, (kind, _) in running.items() if kind == JUDGE])
            raise
        finally:
            judges.shutdown(wait=False, cancel_futures=True)


def _order(run: Run, steps: list[str]) -> tuple[dict[str, Job], dict[str, Job], TopologicalSorter]:
    # What a finished model was trained on may have been pruned, and is not needed again.
    jobs = {job.key: job for job in run.jobs_behind(steps, lambda job: job.step.weekly and job.manifest())}
    # Monday's steps that only feed a model are not judged: a bad day in the past must not stop today.
    judged = {job.key: job for job in run.jobs(*run.plan) if job.key in jobs}
    order = TopologicalSorter({(JUDGE, key): [(MAKE, key)] for key in judged})
    for key, job in jobs.items():
        inputs = [before for before in job.inputs if before.key in jobs]
        awaited = run.jobs(*(before.step.name for before in inputs if before.step.awaited))
        order.add(
            (MAKE, key), *((MAKE, before.key) for before in inputs), *((JUDGE, gate.key) for gate in awaited)
        )
    order.prepare()
    return jobs, judged, order


def _urgency(job: Job) -> tuple[date, int]:
    """Monday's models take longest, the last of them most. Begun late, it would leave cores idle."""
    return job.run.as_of, -list(job.run.plan).index(job.step.name)


def _make(job: Job, judged: bool) -> None:
    if not job.manifest():
        parts = [(job.run, job.step.name, part) for part in range(job.parts)]
        title = job.step.about if judged else f"{job.step.about}, as of {job.run.as_of}"
        title += f", for {job.run.arm}" if job.run.arm else ""
        spread(job.run.settings, title, make_part, parts)
        seal(job)


def _raise_the_cause(run: Run, gates: list[Future[Any]]) -> None:
    """A step may have failed only because of an erasure, or on input that a gate was about to refuse."""
    stop_if_overtaken(run.store, run.erasures)
    for gate in gates:
        if not gate.cancelled() and isinstance(error := gate.exception(), GateFailed):
            raise error from None
