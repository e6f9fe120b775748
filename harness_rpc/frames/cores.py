"""Processes the stripes (horizontal slices) of one image on several cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

Part = TypeVar("Part")
Result = TypeVar("Result")

# Past four cores, memory bandwidth and the GIL are the limit.
_MAX_CORES = 4


class _MapJob(Generic[Part, Result]):
    """The parts of one `map_on_cores` call. Threads take from it until none is left."""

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


class _ThreadPool:
    """Threads that start when first needed, and sleep between images."""

    def __init__(self) -> None:
        self.reset()
        os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self.jobs: SimpleQueue[_MapJob[Any, Any]] = SimpleQueue()
        self.count: int | None = None

    def submit(self, job: _MapJob[Any, Any]) -> None:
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


_pool = _ThreadPool()


def map_on_cores(
    work: Callable[[Part], Result], parts: Sequence[Part], parallel: bool = True
) -> list[Result]:
    """Like `map`, for work that releases the GIL. Raises only once every part has ended.

    The caller takes parts too, so it never waits for a thread to wake. Even so, `parallel`
    pays only for about 300 µs of work or more.
    """
    if len(parts) < 2 or not parallel:
        return [work(part) for part in parts]
    job = _MapJob(work, parts)
    _pool.submit(job)
    job.run()
    finished = dict(job.finished.get() for _ in parts)
    # A thread that is yet to wake holds the job, and must not keep the caller's buffers alive.
    del job.work
    results = []
    for index in range(len(parts)):
        result = finished[index]
        if isinstance(result, Exception):
            raise result
        results.append(result)
    return results
