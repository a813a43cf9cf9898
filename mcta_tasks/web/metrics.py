"""Prometheus metrics. A request is counted under its route's name, never under a listener's id."""

import os
from collections.abc import Iterator
from functools import cache
from time import perf_counter

from fastapi import Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mcta_tasks.serving.reading import Reader
from mcta_tasks.web.api import health_of

SHARED_COUNTS = "PROMETHEUS_MULTIPROC_DIR"
"""The variable that names a folder in which several workers keep their counts."""


class Metrics:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._registry = reader, CollectorRegistry()
        seconds = Histogram(
            "mcta_request_seconds",
            "Time until a response starts.",
            ["route", "status"],
            buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5),
            registry=None if SHARED_COUNTS in os.environ else self._registry,
        )
        if SHARED_COUNTS in os.environ:
            MultiProcessCollector(self._registry)
        self._seconds = cache(seconds.labels)
        self._registry.register(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        health = health_of(self._reader)
        yield GaugeMetricFamily("mcta_database_up", "1 if it answers.", health.status != "unavailable")
        if health.version:
            yield GaugeMetricFamily("mcta_version", "The current version.", health.version)
            yield GaugeMetricFamily("mcta_version_age_seconds", "Since it was made.", health.age_seconds)

    def metrics(self) -> Response:
        """Request times, and the current version's age, in Prometheus's text format."""
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)

    def timing(self, app: ASGIApp) -> ASGIApp:
        async def timed(scope: Scope, receive: Receive, send: Send) -> None:
            start = perf_counter()

            async def observe(message: Message) -> None:
                if message["type"] == "http.response.start":
                    route = getattr(scope.get("endpoint"), "__name__", "none")
                    self._seconds(route, message["status"]).observe(perf_counter() - start)
                await send(message)

            await app(scope, receive, observe)

        return timed
