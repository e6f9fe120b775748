"""Hides a distant worker's round trip from `Env.frames` by requesting the next frame early."""

import math
from time import perf_counter

_MIN_LATENCY_SECONDS = 0.003
# Only a caller that asks again this soon gets a prefetch. A slower one would get an old frame.
_QUICK_SECONDS = 0.05
# If the caller then takes this long, the prefetched frame is discarded.
_STALE_SECONDS = 0.1
# Bandwidth can only be measured without a prefetch in flight. So prefetching is off for the first
# replies, and again for two in each cycle: one to drain the prefetch, and one to measure.
_FIRST_MEASURED, _LATER_MEASURED, _CYCLE = 4, 2, 64


class Prefetcher:
    """Decides when to keep one extra request in flight. With only one, no queue can build up."""

    def __init__(self) -> None:
        self.in_flight = False
        self._replies, self._last_reply_at = 0, -math.inf

    def is_stale(self) -> bool:
        return self.in_flight and perf_counter() - self._last_reply_at > _STALE_SECONDS

    def should_prefetch(self, latency: float) -> bool:
        quick = perf_counter() - self._last_reply_at < _QUICK_SECONDS
        measured = _FIRST_MEASURED if self._replies < _CYCLE else _LATER_MEASURED
        return quick and latency > _MIN_LATENCY_SECONDS and self._replies % _CYCLE >= measured

    def record_reply(self, in_flight: bool) -> None:
        self.in_flight, self._last_reply_at = in_flight, perf_counter()
        self._replies += 1
