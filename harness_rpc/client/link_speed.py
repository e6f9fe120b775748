"""Estimates the network's bandwidth, from which the worker chooses how much to compress images."""

import math
from time import monotonic

# A smaller reply says more about latency than about bandwidth.
_MIN_SAMPLE_BYTES = 8 << 10
# Waking the threads at both ends can take this much longer than in the quickest round trip.
# Taken for the link's time, that would make loopback look like a network.
_WAKE_SECONDS = 200e-6
# A sample counts for one to two periods, each of at least this many samples and seconds.
_PERIOD_SAMPLES, _PERIOD_SECONDS = 8, 2.0
# A reply in parts hides the link's time behind the worker's. So the first replies come whole, and
# later one in this many.
_FIRST_WHOLE, _WHOLE_EVERY = 2, 16
# On a faster link there is too little time to hide.
_MAX_MEGABITS_FOR_PARTS = 4000


class LinkSpeed:
    """The `latency` (seconds for a round trip) and `megabits` a second, measured from replies."""

    def __init__(self) -> None:
        self.latency = math.inf
        self.megabits = 0  # 0 until known
        self._best = self._best_before = 0.0  # in this period and in the last
        self._samples, self._period_end = 0, monotonic() + _PERIOD_SECONDS
        self._requests = 0

    def record(self, size: int, seconds: float) -> None:
        """Adds a sample: a reply's bytes, and its round trip minus the worker's own time."""
        if seconds < self.latency:
            self.latency = seconds
        if size < _MIN_SAMPLE_BYTES:
            return
        self._samples += 1
        if self._samples > _PERIOD_SAMPLES and (now := monotonic()) > self._period_end:
            self._best, self._best_before = 0.0, self._best
            self._samples, self._period_end = 1, now + _PERIOD_SECONDS
        # Delays only ever make a link look slower, so take the best recent sample.
        rate = size * 8e-6 / max(seconds - self.latency - _WAKE_SECONDS, 1e-6)
        if rate > self._best:
            self._best = rate
            # Round coarsely: each change makes the worker validate the image options again.
            step = round(2 * math.log2(min(max(rate, self._best_before, 1), 1e5)))
            self.megabits = round(2 ** (step / 2))

    def wants_parts(self) -> bool:
        """Whether the next reply's images should be sent while they are still being coded."""
        if not 0 < self.megabits <= _MAX_MEGABITS_FOR_PARTS:
            return False
        self._requests += 1
        return self._requests > _FIRST_WHOLE and self._requests % _WHOLE_EVERY != 0
