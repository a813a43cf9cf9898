"""The two tricks that make the busiest routes fast. `benchmarks/api.py` measures what each gives."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from inspect import iscoroutinefunction
from typing import Any, get_type_hints

import msgspec
from fastapi import Response
from fastapi.routing import APIRoute, APIRouter
from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from mcta_tasks.errors import MctaError
from mcta_tasks.serving.reading import ListRequest, Reader
from mcta_tasks.web.parameters import status_of

REPEATED = {"exclude"}


class Express:
    """Takes a well-formed request straight to its endpoint, as FastAPI's routing costs more than the answer.

    It serves the `async` ones, whose arguments are their path's parameters and a model as `query`. FastAPI
    has them too, to describe them and to say what is wrong with any other request.
    """

    def __init__(self, app: ASGIApp, router: APIRouter) -> None:
        routes = [route for route in router.routes if isinstance(route, APIRoute)]
        self._app = app
        self._routes = [(route, _parser(route)) for route in routes if iscoroutinefunction(route.endpoint)]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        for route, parse in self._routes:
            if scope.get("method") in (route.methods or ()) and (
                path := route.path_regex.fullmatch(scope["path"])
            ):
                with suppress(ValidationError):
                    answer = await _call(route.endpoint, parse(path.groupdict(), scope["query_string"]))
                    scope["endpoint"] = route.endpoint  # as the router would, for the metrics
        await answer(scope, receive, send)


def _parser(route: APIRoute) -> Callable[[dict[str, str], bytes], dict[str, Any]]:
    hints = get_type_hints(route.endpoint, include_extras=True)
    types = {name: TypeAdapter(kind).validator for name, kind in hints.items() if name != "return"}

    @lru_cache(maxsize=256)
    def query_of(text: bytes) -> Any:
        given = QueryParams(text)
        values = {
            name: given.getlist(name) if name in REPEATED else given[name] for name in given if given[name]
        }
        return types["query"].validate_python(values)

    def parse(path: dict[str, str], query: bytes) -> dict[str, Any]:
        return {name: types[name].validate_python(value) for name, value in path.items()} | {
            "query": query_of(query)
        }

    return parse


async def _call(endpoint: Callable[..., Any], arguments: dict[str, Any]) -> Response:
    try:
        body, status = await endpoint(**arguments), 200
    except MctaError as error:
        body, status = {"detail": str(error)}, status_of(error)
    return Response(msgspec.json.encode(body), status, media_type="application/json")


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
