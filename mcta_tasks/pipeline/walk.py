"""Make what a run lacks, each job as soon as its inputs have passed their gates."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from graphlib import TopologicalSorter

from mcta_tasks.pipeline.engines import spread, stop_workers
from mcta_tasks.pipeline.gates.judge import check
from mcta_tasks.pipeline.plan import STEPS
from mcta_tasks.pipeline.run import Job, Run
from mcta_tasks.pipeline.work import make_part, seal

JOBS_AT_ONCE = 4


def build(run: Run, *steps: str) -> None:
    """Make these steps, by default the lists, and all that they need."""
    jobs = _needed([run.job(name) for name in steps or ("recommend",)])
    # Earlier dates that only feed training are not judged: a bad day in the past must not stop today.
    judged = {run.job(name).key for name in STEPS}
    order = TopologicalSorter(
        {key: [i.key for i in job.inputs if i.key in jobs] for key, job in jobs.items()}
    )
    order.prepare()
    running: dict[Future[None], str] = {}
    with ThreadPoolExecutor(1 if run.settings.engine.kind == "inline" else JOBS_AT_ONCE) as threads:
        try:
            while order.is_active():
                running |= {threads.submit(_finish, jobs[k], k in judged): k for k in order.get_ready()}
                for done in wait(running, return_when=FIRST_COMPLETED).done:
                    done.result()
                    order.done(running.pop(done))
        except BaseException:
            threads.shutdown(wait=False, cancel_futures=True)
            stop_workers()
            raise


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


def _finish(job: Job, judged: bool) -> None:
    if not job.manifest():
        parts = [(job.run, job.step.name, part) for part in range(job.parts)]
        title = job.step.about if judged else f"{job.step.about}, as of {job.run.as_of}"
        spread(job.run.settings, title, make_part, parts)
        seal(job)
    if judged:
        check(job)
