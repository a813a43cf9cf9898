"""Make what a run lacks, and have each job's gate judge it.

The gates work beside the steps and not between them, since Great Expectations takes seconds to start.
`build` returns only when all have passed.
"""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from graphlib import TopologicalSorter
from typing import Any

from mcta_tasks.errors import GateFailed
from mcta_tasks.pipeline.engines import aside, spread, stop_workers
from mcta_tasks.pipeline.erasure import stop_if_overtaken
from mcta_tasks.pipeline.gates.judge import check
from mcta_tasks.pipeline.gates.validation import validate
from mcta_tasks.pipeline.plan import STEPS
from mcta_tasks.pipeline.reservations import reserve
from mcta_tasks.pipeline.run import Job, Run
from mcta_tasks.pipeline.work import make_part, seal

JOBS_AT_ONCE = 4
MAKE, JUDGE = "make", "judge"
# Collapsed vectors would exhaust the memory of the steps that use them, so those do wait for the gate.
AWAITED = "embed"
Node = tuple[str, str]


def build(run: Run, *steps: str) -> None:
    """Make these steps, by default the lists, and all that they need."""
    reserve(run.settings, run.folders)
    jobs = _needed([run.job(name) for name in steps or ("recommend",)])
    if any(AWAITED in job.step.needs for job in jobs.values()):  # even if only an earlier date uses vectors
        jobs |= _needed([run.job(AWAITED)])
    # Earlier dates that only feed training are not judged: a bad day in the past must not stop today.
    judged = {run.job(name).key for name in STEPS} & jobs.keys()
    order = TopologicalSorter({(JUDGE, key): [(MAKE, key)] for key in judged})
    awaited = [(JUDGE, key) for key in judged if jobs[key].step.name == AWAITED]
    for key, job in jobs.items():
        inputs = [(MAKE, needed.key) for needed in job.inputs if needed.key in jobs]
        order.add((MAKE, key), *inputs, *(awaited if AWAITED in job.step.needs else []))
    order.prepare()

    inline = run.settings.engine.kind == "inline"
    running: dict[Future[Any], Node] = {}
    with ThreadPoolExecutor(1 if inline else JOBS_AT_ONCE) as makers, ThreadPoolExecutor(1) as judges:
        try:
            if not inline and not all(job.manifest() for job in jobs.values()):
                judges.submit(aside, run.settings, validate, [])  # start it while a core is still idle
            while order.is_active():
                for kind, key in sorted(order.get_ready()):
                    if kind == MAKE:
                        running[makers.submit(_make, jobs[key], key in judged)] = kind, key
                    else:
                        running[(makers if inline else judges).submit(check, jobs[key])] = kind, key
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


def _needed(wanted: list[Job]) -> dict[str, Job]:
    jobs: dict[str, Job] = {}
    while wanted:
        job = wanted.pop()
        if job.key not in jobs:
            jobs[job.key] = job
            # What a finished model was trained on may have been pruned, and is not needed again.
            if not (job.step.weekly and job.manifest()):
                wanted += job.inputs
    return jobs


def _make(job: Job, judged: bool) -> None:
    if not job.manifest():
        parts = [(job.run, job.step.name, part) for part in range(job.parts)]
        title = job.step.about if judged else f"{job.step.about}, as of {job.run.as_of}"
        spread(job.run.settings, title, make_part, parts)
        seal(job)


def _raise_the_cause(run: Run, gates: list[Future[Any]]) -> None:
    """A step may have failed only because of an erasure, or on input that a gate was about to refuse."""
    stop_if_overtaken(run.store, run.erasures)
    for gate in gates:
        if not gate.cancelled() and isinstance(error := gate.exception(), GateFailed):
            raise error from None
