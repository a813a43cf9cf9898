"""The two tricks that make the busiest routes fast. `benchmarks/api.py` measures what each gives."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from functools import lru_cache
from typing import Any, get_type_hints

import msgspec
from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import QueryParams

from mcta_tasks.serving.reading import ListRequest, Reader


class QuickRoute(APIRoute):
    """Calls its endpoint directly, since FastAPI takes longer to find its arguments than the answer takes.

    The endpoint takes its path's parameters, and a model as `query` or as `body`.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        ordinary = super().get_route_handler()
        hints = get_type_hints(self.endpoint, include_extras=True)
        types = {name: TypeAdapter(kind) for name, kind in hints.items() if name != "return"}

        @lru_cache(maxsize=256)
        def query_of(text: bytes) -> Any:
            return types["query"].validate_python(
                {name: value for name, value in QueryParams(text).items() if value}
            )

        async def handle(request: Request) -> Response:
            try:
                given = {
                    name: types[name].validate_python(value) for name, value in request.path_params.items()
                }
                if "query" in types:
                    given["query"] = query_of(request.scope["query_string"])
            except ValidationError:
                return await ordinary(request)  # which says what is wrong
            return Response(msgspec.json.encode(await self.endpoint(**given)), media_type="application/json")

        return handle


class Gatherer:
    """While a database server answers one batch of requests, the next gathers."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._waiting: list[tuple[ListRequest, Callable[[Any], Any], asyncio.Future[Any]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def answer(self, request: ListRequest, finish: Callable[[Any], Any]) -> Any:
        """`finish` makes the answer from the request's row of `Reader.look_up`."""
        if self._reader.db.dialect.local:
            return finish(self._reader.look_up([request])[0])
        self._waiting.append((request, finish, answer := asyncio.get_running_loop().create_future()))
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        if isinstance(result := await answer, Exception):
            raise result
        return result

    async def _work(self) -> None:
        while self._waiting:
            (requests, finishers, answers), self._waiting = zip(*self._waiting, strict=True), []
            for answer, result in zip(
                answers, await asyncio.to_thread(self._answer, requests, finishers), strict=True
            ):
                if not answer.cancelled():
                    answer.set_result(result)

    def _answer(
        self, requests: Sequence[ListRequest], finishers: Sequence[Callable[[Any], Any]]
    ) -> list[Any]:
        rows = _or_error(self._reader.look_up, requests)
        return (
            [rows] * len(requests) if isinstance(rows, Exception) else list(map(_or_error, finishers, rows))
        )


def _or_error(work: Callable[[Any], Any], argument: Any) -> Any:
    try:
        return work(argument)
    except Exception as error:
        return error
