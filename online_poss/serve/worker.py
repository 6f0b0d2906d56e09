"""The one thread that uses the service, so that the server can go on receiving meanwhile."""

import asyncio
import concurrent.futures
import functools
import queue
import threading
from collections.abc import Callable
from typing import Any, Self

from online_poss.serve.service import Service

_Task = tuple[Callable[[], Any], concurrent.futures.Future[Any]]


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
        future = concurrent.futures.Future[Any]()
        future.set_running_or_notify_cancel()  # a task cannot be called back
        self._tasks.put((functools.partial(function, *arguments), future))
        return await asyncio.wrap_future(future)

    def _work(self) -> None:
        closing = False
        while not closing:
            waiting = [self._tasks.get()]
            waiting += [self._tasks.get() for _ in range(self._tasks.qsize())]
            tasks, closing = [task for task in waiting if task], None in waiting
            outcomes = [_attempt(function) for function, _ in tasks]
            _, failure = _attempt(self.service.commit)
            for (_, future), (result, error) in zip(tasks, outcomes, strict=True):
                if error or failure:
                    future.set_exception(error or failure)
                else:
                    future.set_result(result)
            _attempt(
                functools.partial(self.service.tend, closing=closing)
            )  # a later task will tell


def _attempt(function: Callable[[], Any]) -> tuple[Any, Exception | None]:
    try:
        return function(), None
    except Exception as error:
        return None, error
