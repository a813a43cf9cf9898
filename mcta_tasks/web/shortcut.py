"""Answers well-formed requests for a list ahead of FastAPI, whose routing costs more than the query."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import msgspec
from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import QueryParams
from starlette.responses import Response
from starlette.routing import compile_path
from starlette.types import ASGIApp, Receive, Scope, Send

from mcta_tasks.errors import MctaError
from mcta_tasks.serving.reading import Ask, Listing, Reader
from mcta_tasks.web.api import LIST_PATH, ListQuery
from mcta_tasks.web.parameters import Name, status_of

PATH, NAME = compile_path(LIST_PATH)[0], TypeAdapter[str](Name)


class ListShortcut:
    def __init__(self, app: ASGIApp, reader: Reader) -> None:
        self._app, self._batches = app, Batches(reader)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if ask := _ask_in(scope):
            scope["endpoint"] = self.recommendations  # as the router would, for the metrics
            answer = await self.recommendations(ask)
        await answer(scope, receive, send)

    async def recommendations(self, ask: Ask) -> Response:
        try:
            body, status = msgspec.json.encode(await self._batches.recommend(ask)), 200
        except MctaError as error:
            body, status = msgspec.json.encode({"detail": str(error)}), status_of(error)
        return Response(body, status, media_type="application/json")


def _ask_in(scope: Scope) -> Ask | None:
    if scope.get("method") == "GET" and (match := PATH.fullmatch(scope["path"])):
        with suppress(ValidationError):  # the ordinary route says what is wrong
            query = _list_query(scope["query_string"])
            return Ask(NAME.validate_python(match["user_id"]), query.list, query.as_of, query.n)
    return None


@lru_cache(maxsize=256)
def _list_query(text: bytes) -> ListQuery:
    return ListQuery.model_validate({name: value for name, value in QueryParams(text).items() if value})


class Batches:
    """While PostgreSQL answers one batch of requests, the next gathers. SQLite answers on the spot."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._waiting: list[tuple[Ask, asyncio.Future[Listing]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def recommend(self, ask: Ask) -> Listing:
        if self._reader.db.file:
            return self._reader.recommend(ask)
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append((ask, answer))
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await answer

    async def _work(self) -> None:
        while self._waiting:
            (asks, answers), self._waiting = zip(*self._waiting, strict=True), []
            try:
                results = await asyncio.to_thread(self._answer, asks)
            except Exception as error:
                results = [error] * len(asks)
            for answer, result in zip(answers, results, strict=True):
                if answer.cancelled():
                    continue
                if isinstance(result, Exception):
                    answer.set_exception(result)
                else:
                    answer.set_result(result)

    def _answer(self, asks: Sequence[Ask]) -> list[Listing | Exception]:
        results: list[Listing | Exception] = []
        for ask, row in zip(asks, self._reader.look_up(asks), strict=True):
            try:
                results.append(self._reader.listing(ask, row))
            except MctaError as error:
                results.append(error)
        return results
