import json
import subprocess
import sys
from pathlib import Path

import pytest

from mcta_tasks.pipeline.publish import run_day
from tests.pipeline.service import AS_OF, TODAY, demo, options, served, service

pytestmark = pytest.mark.full


def on_spark(**changes):
    pytest.importorskip("pyspark")
    Path("events").mkdir(exist_ok=True)
    log = f'"spark.eventLog.dir" = "{Path("events").absolute()}", "spark.eventLog.compress" = false'
    conf = f'{{"spark.eventLog.enabled" = true, {log}, "spark.scheduler.minRegisteredResourcesRatio" = "1"}}'
    cluster = {"engine__kind": "spark", "engine__spark_master": "local-cluster[2,1,1024]"}
    return options(**cluster, engine__spark_conf=conf, **changes)


def spark_jobs():
    """What Spark's own log says that it ran, and on which executors."""
    lines = [line for path in Path("events").rglob("events_*") for line in path.read_text().splitlines()]
    events = [json.loads(line) for line in lines]
    jobs = {e["Properties"]["spark.job.description"] for e in events if e["Event"] == "SparkListenerJobStart"}
    return jobs, {e["Task Info"]["Executor ID"] for e in events if e["Event"] == "SparkListenerTaskStart"}


@pytest.fixture(scope="module")
def from_processes(tmp_path_factory):
    settings = service(home=tmp_path_factory.mktemp("home"), engine__kind="processes")
    run_day(settings, AS_OF, TODAY)
    return served(settings)


def test_the_command_gives_the_lists_of_the_process_engine(mcta, s3, from_processes):
    result = mcta("run", demo(), "--json", *on_spark(store__url=s3.new_bucket()))
    assert json.loads(result.stdout)["moved"] and served(service()) == from_processes
    jobs, executors = spark_jobs()
    assert len(jobs) == 4 and executors == {"0", "1"}


def test_the_tasks_give_the_lists_of_the_process_engine(from_processes):
    def task(*arguments, sets):
        command = [sys.executable, "-m", "mcta_tasks.pipeline.task", *map(str, arguments), *sets]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    run_id = task("start", "--logs", demo(), sets=options(engine__kind="inline"))["id"]
    assert task("part", run_id, "score", 0, sets=on_spark()) == {"made": False}
    task("finish", run_id, "recommend", sets=on_spark())
    assert task("publish", run_id, sets=on_spark())["moved"] and served(service()) == from_processes
    assert len(spark_jobs()[0]) == 3
