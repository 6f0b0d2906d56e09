"""The one thread that uses the service, so that the server can go on receiving meanwhile."""

import asyncio
import contextlib
import functools
import queue
import threading
from collections.abc import Callable
from typing import Any, Self

from online_poss.io.checkpoint.state import teaching
from online_poss.serve.service import Service

_Task = tuple[Callable[[], Any], asyncio.Future[Any]]
_Outcome = tuple[Any, Exception | None]


class Worker:
    """Takes all the tasks that are waiting, commits once, and only then gives their results."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self._tasks = queue.SimpleQueue[_Task | None]()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._tasks.put(None)
        self._thread.join()

    async def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return what a function gives in the worker's thread, once its events are on disk."""
        future = asyncio.get_running_loop().create_future()
        self._tasks.put((functools.partial(function, *arguments), future))
        return await future

    def _work(self) -> None:
        with teaching(self.service.notify):  # a model's warnings quote values, so none is logged
            closing = False
            while not closing:
                waiting = [self._tasks.get()]
                waiting += [self._tasks.get() for _ in range(self._tasks.qsize())]
                self._answer([task for task in waiting if task])
                closing = None in waiting
                # If the state cannot be read back, the next task meets that error and reports it.
                _attempt(functools.partial(self.service.tend, closing=closing))

    def _answer(self, tasks: list[_Task]) -> None:
        outcomes = [_attempt(function) for function, _ in tasks]
        _, failure = _attempt(self.service.commit)
        if futures := [future for _, future in tasks]:
            with contextlib.suppress(RuntimeError):  # the server has stopped waiting for them
                futures[0].get_loop().call_soon_threadsafe(_settle, futures, outcomes, failure)


def _settle(
    futures: list[asyncio.Future[Any]], outcomes: list[_Outcome], failure: Exception | None
) -> None:
    """Give each task its outcome, unless the commit has failed."""
    for future, (result, error) in zip(futures, outcomes, strict=True):
        if future.cancelled():
            continue
        if error := error or failure:
            future.set_exception(error)
        else:
            future.set_result(result)


def _attempt(function: Callable[[], Any]) -> _Outcome:
    try:
        return function(), None
    except Exception as error:
        return None, error
