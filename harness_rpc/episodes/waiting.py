"""Waits that end at a deadline, or when the run is stopped."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from harness_rpc.errors import DeadlineExceeded
from harness_rpc.isolation.waiting import intervals

T = TypeVar("T")


def in_thread(call: Callable[[], T]) -> Future[T]:
    """Starts a call on a thread of its own, which does not keep the process alive."""
    future = Future[T]()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def call_within(
    seconds: float,
    stop: threading.Event,
    call: Callable[[], T],
    message: str = "",
    discard: Callable[[T], object] = lambda result: None,
    check: Callable[[], object] = lambda: None,
) -> T:
    """Runs a call that may hang in another thread, and returns its result.

    After `seconds`, abandons it and raises DeadlineExceeded with `message`. If an abandoned call
    returns later, `discard` gets its result. `check` may raise to abandon the call sooner.
    """
    future = in_thread(call)
    try:
        for timeout in intervals(seconds, stop):
            if wait([future], timeout).done:
                break
            check()
        else:
            raise DeadlineExceeded(message)
    except BaseException:
        future.add_done_callback(lambda late: late.exception() or discard(late.result()))
        raise
    return future.result()
