"""Enforces the timeouts of many short calls without starting a thread for each."""

import math
import threading
from collections.abc import Callable
from time import perf_counter


class DeadlineTimer:
    """Runs a callback when a deadline passes. Deadlines are `perf_counter` times.

    A later deadline reuses the running timer, which wakes early and then sleeps again.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._deadline = self._wakes_at = math.inf
        self._callback: Callable[[], None] | None = None
        self._timer: threading.Timer | None = None

    def set(self, deadline: float, callback: Callable[[], None]) -> None:
        with self._lock:
            self._deadline, self._callback = deadline, callback
            if deadline < self._wakes_at:
                self._wake_at(deadline)

    def clear(self) -> None:
        with self._lock:
            self._deadline, self._callback = math.inf, None

    def close(self) -> None:
        with self._lock:
            self._wake_at(math.inf)

    def _wake_at(self, time: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._wakes_at = None, time
        if time != math.inf:
            self._timer = threading.Timer(time - perf_counter(), self._wake)
            self._timer.daemon = True
            self._timer.start()

    def _wake(self) -> None:
        with self._lock:
            expired, callback = perf_counter() >= self._deadline, self._callback
            self._wake_at(math.inf if expired else self._deadline)
        if expired and callback:
            callback()
