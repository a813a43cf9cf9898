import json
from pathlib import Path

import pytest

from mcta_tasks.operations.publish import run_day
from tests.pipeline.cluster import as_toml, on_local_cluster, spark_jobs
from tests.pipeline.service import AS_OF, TODAY, demo, options, served, service

EXPERIMENT = """
[experiment]
name = "on-spark"
arms.short = { share = 0.4, set = { "lists.length" = 12 } }
"""


@pytest.mark.full
def test_the_command_gives_each_arm_the_lists_of_the_process_engine(mcta, s3, tmp_path):
    spark = on_local_cluster(events := tmp_path / "events")
    spark["engine.spark_conf"] = as_toml(spark["engine.spark_conf"])
    Path("mcta.toml").write_text(EXPERIMENT)
    result = mcta("run", demo(), "--json", *options(store__url=s3.new_bucket(), **spark))
    processes = service(home=tmp_path / "other", engine__kind="processes")
    run_day(processes, AS_OF, TODAY)
    assert json.loads(result.stdout)["moved"] and served(service()) == served(processes)
    jobs, executors = spark_jobs(events)
    assert len(jobs) == 5 and executors == {"0", "1"}
