"""The two tricks that make the list and radio routes fast. `benchmarks/api.py` measures those routes."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from inspect import iscoroutinefunction
from typing import Any, get_type_hints

import msgspec
from fastapi import Response
from fastapi.routing import APIRoute, APIRouter
from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mcta_tasks.errors import MctaError
from mcta_tasks.serving.reading import ListRequest, Reader
from mcta_tasks.web.parameters import status_of

REPEATED = {"exclude"}
JSON = (b"content-type", b"application/json")


class Express:
    """Takes a well-formed request straight to its endpoint, as FastAPI's routing costs more than the answer.

    It serves the `async` ones, whose arguments are their path's parameters and a model as `query` or `body`.
    FastAPI has them too, to describe them and to say what is wrong with any other request.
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
                body = b""
                if route.body_field and JSON in scope["headers"]:
                    body, receive = await _read(receive)
                with suppress(ValidationError):
                    answer = await _call(route.endpoint, parse(path.groupdict(), scope["query_string"], body))
                    scope["endpoint"] = route.endpoint  # as the router would, for the metrics
        await answer(scope, receive, send)


def _parser(route: APIRoute) -> Callable[[dict[str, str], bytes, bytes], dict[str, Any]]:
    hints = get_type_hints(route.endpoint, include_extras=True)
    types = {name: TypeAdapter(kind).validator for name, kind in hints.items() if name != "return"}

    @lru_cache(maxsize=256)
    def query_of(text: bytes) -> Any:
        given = QueryParams(text)
        values = {
            name: given.getlist(name) if name in REPEATED else given[name] for name in given if given[name]
        }
        return types["query"].validate_python(values)

    def parse(path: dict[str, str], query: bytes, body: bytes) -> dict[str, Any]:
        given = {name: types[name].validate_python(value) for name, value in path.items()}
        return given | (
            {"body": types["body"].validate_json(body)} if route.body_field else {"query": query_of(query)}
        )

    return parse


async def _read(receive: Receive) -> tuple[bytes, Receive]:
    """The body, and a way to receive it again."""
    messages = deque([await receive()])
    while messages[-1].get("more_body"):
        messages.append(await receive())

    async def again() -> Message:
        return messages.popleft() if messages else await receive()

    return b"".join(message.get("body", b"") for message in messages), again


async def _call(endpoint: Callable[..., Any], arguments: dict[str, Any]) -> Response:
    try:
        body, status = await endpoint(**arguments), 200
    except MctaError as error:
        body, status = {"detail": str(error)}, status_of(error)
    return Response(msgspec.json.encode(body), status, media_type="application/json")


class Gatherer:
    """While a database server answers one batch of requests, the next gathers."""

    def __init__(self, reader: Reader, profiles: bool = False) -> None:
        self.reader, self._look_up = reader, partial(reader.look_up, profiles=profiles)
        self._waiting: list[tuple[ListRequest, Callable[[Any], Any], asyncio.Future[Any]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def answer(self, request: ListRequest, finish: Callable[[Any], Any]) -> Any:
        """`finish` makes the answer from the request's row of `Reader.look_up`."""
        if self.reader.db.dialect.local:
            return finish(self._look_up([request])[0])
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
        rows = _or_error(self._look_up, requests)
        return (
            [rows] * len(requests)
            if isinstance(rows, Exception)
            else list(map(_or_error, finishers, rows, strict=True))
        )


def _or_error(work: Callable[[Any], Any], argument: Any) -> Any:
    try:
        return work(argument)
    except Exception as error:
        return error
