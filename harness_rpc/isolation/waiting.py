"""Waits that end at a deadline, or when the run is stopped."""

import math
import threading
import time
from collections.abc import Callable, Iterator

_STOP_POLL_SECONDS = 0.1


class Stopped(Exception):
    """The run is ending. The current episode gets no result, so resuming plays it again."""


def intervals(
    seconds: float | None, stop: threading.Event, extra: Callable[[], float] = lambda: 0.0
) -> Iterator[float]:
    """Yields short timeouts until `seconds` have passed. Raises Stopped once `stop` is set.

    Once the time is up, `extra` is asked for the seconds so far that did not count.
    """
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0 or (left := left + extra()) > 0:
        if stop.is_set():
            raise Stopped
        yield min(left, _STOP_POLL_SECONDS)
