"""Waits that end at a deadline, or when the run is stopped."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import TypeVar

from harness_rpc.errors import DeadlineExceeded

T = TypeVar("T")

_STOP_POLL_SECONDS = 0.1


class Stopped(Exception):
    """The run is ending. The current episode gets no result, so resuming plays it again."""


def intervals(seconds: float | None, stop: threading.Event) -> Iterator[float]:
    """Yields short timeouts until `seconds` have passed. Raises Stopped once `stop` is set."""
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        if stop.is_set():
            raise Stopped
        yield min(left, _STOP_POLL_SECONDS)


def call_within(
    seconds: float,
    stop: threading.Event,
    call: Callable[[], T],
    message: str = "",
    discard: Callable[[T], object] = lambda result: None,
) -> T:
    """Runs a call that may hang in another thread, and returns its result.

    After `seconds`, abandons it and raises DeadlineExceeded with `message`. If an abandoned call
    returns later, `discard` gets its result.
    """
    future = Future[T]()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        if not any(wait([future], timeout).done for timeout in intervals(seconds, stop)):
            raise DeadlineExceeded(message)
    except BaseException:
        future.add_done_callback(lambda late: late.exception() or discard(late.result()))
        raise
    return future.result()
