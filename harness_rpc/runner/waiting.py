"""Waits that end at a deadline, or when the run is stopped."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")

_NOTICE_SECONDS = 0.1


class Stopped(Exception):
    """The run is ending. The episode in hand gets no result, so a resumption plays it."""


def intervals(seconds: float | None, stop: threading.Event) -> Iterator[float]:
    """Short timeouts to wait with, one after another, until `seconds` have passed."""
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        if stop.is_set():
            raise Stopped
        yield min(left, _NOTICE_SECONDS)


def call_within(
    seconds: float,
    stop: threading.Event,
    call: Callable[[], T],
    discard: Callable[[T], object] = lambda result: None,
    name: str = "",
) -> T:
    """Gives the result of a call that may hang, or raises TimeoutError and abandons it.

    Should an abandoned call return after all, `discard` gets its result.
    """
    future = Future[T]()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    with contextlib.ExitStack() as abandon:
        abandon.callback(
            future.add_done_callback, lambda late: late.exception() or discard(late.result())
        )
        if not any(wait([future], timeout).done for timeout in intervals(seconds, stop)):
            raise TimeoutError(f"{name and name + ' gave '}no answer in {seconds:g} s")
        abandon.pop_all()
    return future.result()
