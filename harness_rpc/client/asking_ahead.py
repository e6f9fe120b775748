"""Decides whether a watcher keeps one more request on its way, to hide a far link's round trip.

Never more than one, so no queue can grow; and none for a loop that thinks between frames, as it
would get a frame from before its thought.
"""

import math
from time import perf_counter

_FAR_SECONDS = 0.003
# How long the loop was away: below the first it is asked ahead for, past the second that is stale.
_QUICK_SECONDS, _STALE_SECONDS = 0.05, 0.1
# Only a request that travels alone shows the link's speed: the first few, then one in this many.
_FIRST_ALONE, _ALONE_EVERY = 4, 64


class AskingAhead:
    def __init__(self) -> None:
        self.outstanding = False
        self._answers, self._answered_at = 0, -math.inf

    def is_stale(self) -> bool:
        return self.outstanding and perf_counter() - self._answered_at > _STALE_SECONDS

    def is_wanted(self, latency: float) -> bool:
        quick = perf_counter() - self._answered_at < _QUICK_SECONDS
        return quick and latency > _FAR_SECONDS and self._answers % _ALONE_EVERY >= self._alone

    def answered(self, outstanding: bool) -> None:
        self.outstanding, self._answered_at = outstanding, perf_counter()
        self._answers += 1

    @property
    def _alone(self) -> int:
        """Later it takes two answers: the one that was on its way, and one alone."""
        return _FIRST_ALONE if self._answers < _ALONE_EVERY else 2
