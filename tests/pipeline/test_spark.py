import json

import pytest

from mcta_tasks.operations.publish import run_day
from tests.pipeline.cluster import as_toml, on_local_cluster, spark_jobs
from tests.pipeline.service import AS_OF, TODAY, demo, options, served, service


@pytest.mark.full
def test_the_command_gives_the_lists_of_the_process_engine(mcta, s3, tmp_path):
    spark = on_local_cluster(events := tmp_path / "events")
    spark["engine.spark_conf"] = as_toml(spark["engine.spark_conf"])
    result = mcta("run", demo(), "--json", *options(store__url=s3.new_bucket(), **spark))
    processes = service(home=tmp_path / "other", engine__kind="processes")
    run_day(processes, AS_OF, TODAY)
    assert json.loads(result.stdout)["moved"] and served(service()) == served(processes)
    jobs, executors = spark_jobs(events)
    assert len(jobs) == 4 and executors == {"0", "1"}
