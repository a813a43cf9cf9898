"""Spark with two real executors on this machine."""

import json

import pytest


def on_local_cluster(events):
    """Settings under which Spark logs what it runs in the folder `events`."""
    pytest.importorskip("pyspark")
    events.mkdir()
    conf = {
        "spark.eventLog.enabled": True,
        "spark.eventLog.dir": str(events),
        "spark.eventLog.compress": False,
        "spark.scheduler.minRegisteredResourcesRatio": "1",
    }
    return {
        "engine.kind": "spark",
        "engine.spark_master": "local-cluster[2,1,1024]",
        "engine.spark_conf": conf,
    }


def spark_jobs(events):
    """What Spark's own log says that it ran, and on which executors."""
    lines = [json.loads(line) for path in events.rglob("events_*") for line in path.read_text().splitlines()]
    jobs = {e["Properties"]["spark.job.description"] for e in lines if e["Event"] == "SparkListenerJobStart"}
    return jobs, {e["Task Info"]["Executor ID"] for e in lines if e["Event"] == "SparkListenerTaskStart"}


def as_toml(value):
    return json.dumps(value, separators=(", ", " = "))
