"""Processes the stripes (horizontal slices) of one image on several cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache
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


@cache
def _start_threads() -> tuple[SimpleQueue[_MapJob[Any, Any]], int]:
    """Returns the threads' queue and their number. They sleep between images."""
    jobs: SimpleQueue[_MapJob[Any, Any]] = SimpleQueue()

    def serve() -> None:
        while True:
            jobs.get().run()

    for _ in range(count := min(usable_cores(), _MAX_CORES) - 1):
        threading.Thread(target=serve, name="harness-frames", daemon=True).start()
    return jobs, count


os.register_at_fork(after_in_child=_start_threads.cache_clear)  # a fork inherits no thread


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def worth_threads(pixel_bytes: int, coded_bytes: int) -> bool:
    """Whether threads pay. Coding a byte takes about as long as comparing or copying 16."""
    return pixel_bytes + 16 * coded_bytes > 2_500_000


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
    jobs, threads = _start_threads()
    for _ in range(threads):
        jobs.put(job)
    job.run()
    finished = dict(job.finished.get() for _ in parts)
    # A thread that is yet to wake holds the job, and must not keep the caller's buffers alive.
    del job.work
    results: list[Any] = [finished[index] for index in range(len(parts))]
    for result in results:
        if isinstance(result, Exception):
            raise result
    return results
