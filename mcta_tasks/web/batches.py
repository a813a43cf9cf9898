"""Answers requests for lists without blocking the server, and without a thread for each."""

import asyncio
from collections.abc import Sequence

from mcta_tasks.errors import MctaError
from mcta_tasks.serving.reading import Ask, Listing, Reader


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
