"""Spark only schedules: an executor calls the same function as a worker process, on the same store."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from threading import Lock
from typing import Any
from unittest.mock import patch

from mcta_tasks.engine.run import Run
from mcta_tasks.errors import MctaError, Unavailable
from mcta_tasks.settings import Settings

try:
    from py4j.protocol import Py4JError
    from pyspark import SparkConf, SparkContext
    from pyspark.errors import PySparkException
except ImportError:
    raise MctaError("engine.kind = spark needs PySpark. Install it with: pip install 'mcta[spark]'") from None

DEFAULTS = {"spark.app.name": "mcta", "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
LOOPBACK = dict.fromkeys(["spark.driver.host", "spark.driver.bindAddress"], "127.0.0.1")

_starting = Lock()
_contexts: list[SparkContext] = []


def on_executors[T](
    settings: Settings, title: str, work: Callable[..., T], calls: Sequence[tuple]
) -> Iterator[T]:
    def attempt(call: tuple) -> T | MctaError:
        try:
            return work(*call)
        except MctaError as error:  # raised here, it would reach the driver as a Java stack trace
            return error

    try:
        context = _context(settings)
        context.setJobDescription(title)
        sent = [tuple(map(_without_secrets, call)) for call in calls]
        results = context.parallelize(sent, len(sent)).map(attempt).collect()
    except Py4JError, PySparkException:
        raise Unavailable(
            f"Spark failed at: {title}. Its own log says why. Check engine.spark_master, that Java is "
            "installed, and that the executors have this release of mcta and can reach the store."
        ) from None
    for result in results:
        if isinstance(result, MctaError):
            raise result
        yield result


def cancel() -> None:
    for context in _contexts:
        context.cancelAllJobs()


def _without_secrets(argument: Any) -> Any:
    """Executors never open the database, so its password does not cross the cluster."""
    if isinstance(argument, Run):
        return replace(argument, settings=_without_secrets(argument.settings))
    if isinstance(argument, Settings):
        return argument.changed({"serving.url": None, "serving.token": None})
    return argument


def _context(settings: Settings) -> SparkContext:
    with _starting:
        if not _contexts:
            engine, conf = settings.engine, dict[str, Any](DEFAULTS)
            variables: dict[str, str] = {}
            if engine.spark_master.startswith("local"):
                conf |= LOOPBACK
                variables = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
            conf |= {"spark.master": engine.spark_master, "spark.log.level": "ERROR", **engine.spark_conf}
            with patch.dict(os.environ, variables | os.environ):  # only while it starts
                _contexts.append(SparkContext.getOrCreate(SparkConf().setAll(list(conf.items()))))
    return _contexts[0]
