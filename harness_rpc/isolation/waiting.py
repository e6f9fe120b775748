"""Waits that end at a deadline, or when the run is stopped."""

import math
import threading
import time
from collections.abc import Iterator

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
