"""A deadline for each call of a quick loop. A new timer's thread would cost as much as the call."""

import math
import threading
from collections.abc import Callable
from time import perf_counter


class Alarm:
    """Keeps one timer, which on waking sleeps on to the deadline that is then set."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._due: tuple[float, Callable[[], None]] | None = None
        self._timer: threading.Timer | None = None
        self._wakes_at = math.inf

    def set(self, deadline: float, ring: Callable[[], None]) -> None:
        with self._lock:
            self._due = deadline, ring
            if deadline < self._wakes_at:
                self._wake_at(deadline)

    def clear(self) -> None:
        with self._lock:
            self._due = None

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
            due = self._due
            if due and perf_counter() < due[0]:
                self._wake_at(due[0])
                return
            self._wake_at(math.inf)
        if due:
            due[1]()
