"""Spreads the stripes of one image over the cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

Part = TypeVar("Part")
Result = TypeVar("Result")

# Past four cores, memory and the GIL set the pace.
_MAX_CORES = 4


class _Job(Generic[Part, Result]):
    def __init__(self, work: Callable[[Part], Result], parts: Sequence[Part]) -> None:
        self.work = work
        self.waiting = deque(enumerate(parts))
        self.finished: SimpleQueue[tuple[int, Result | Exception]] = SimpleQueue()

    def run(self) -> None:
        while True:
            try:
                index, part = self.waiting.popleft()
            except IndexError:
                return
            try:
                self.finished.put((index, self.work(part)))
            except Exception as error:
                self.finished.put((index, error))


class _Helpers:
    """Threads that start when first needed, and sleep between images."""

    def __init__(self) -> None:
        self.forget()
        os.register_at_fork(after_in_child=self.forget)

    def forget(self) -> None:
        self.jobs: SimpleQueue[_Job[Any, Any]] = SimpleQueue()
        self.count: int | None = None

    def offer(self, job: _Job[Any, Any]) -> None:
        if self.count is None:
            self.count = min(usable_cores(), _MAX_CORES) - 1
            for _ in range(self.count):
                threading.Thread(target=self._serve, name="harness-frames", daemon=True).start()
        for _ in range(self.count):
            self.jobs.put(job)

    def _serve(self) -> None:
        while True:
            self.jobs.get().run()


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


_helpers = _Helpers()


def map_on_cores(
    work: Callable[[Part], Result], parts: Sequence[Part], worthwhile: bool = True
) -> list[Result]:
    """Like `map`, for work that releases the GIL. Raises only once every part has ended.

    The caller takes parts too, so it never waits for a helper to wake. Still, threads are
    `worthwhile` only for some 300 µs of work or more.
    """
    if len(parts) < 2 or not worthwhile:
        return [work(part) for part in parts]
    job = _Job(work, parts)
    _helpers.offer(job)
    job.run()
    finished = dict(job.finished.get() for _ in parts)
    # A helper that is yet to wake holds the job, and must not keep the caller's buffers alive.
    del job.work
    results = []
    for index in range(len(parts)):
        result = finished[index]
        if isinstance(result, Exception):
            raise result
        results.append(result)
    return results
