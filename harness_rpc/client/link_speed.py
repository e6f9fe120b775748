"""Estimates the network's bandwidth, from which the worker chooses how much to compress images."""

import math
from collections import deque

# A smaller reply says more about latency than about bandwidth.
_MIN_SAMPLE_BYTES = 8 << 10


class LinkSpeed:
    """The `latency` (seconds for a round trip) and `megabits` a second, measured from replies."""

    def __init__(self) -> None:
        self.latency = math.inf
        self._rates: deque[float] = deque(maxlen=16)
        self.megabits = 0  # 0 until known

    def record(self, size: int, seconds: float) -> None:
        """Adds a sample: a reply's bytes, and its round trip minus the worker's own time."""
        if seconds < self.latency:
            self.latency = seconds
        if size >= _MIN_SAMPLE_BYTES:
            # Delays only ever make a link look slower, so take the best recent sample.
            self._rates.append(size * 8e-6 / max(seconds - self.latency, 1e-6))
            # Round coarsely: each change makes the worker validate the image options again.
            step = round(2 * math.log2(min(max(*self._rates, 1), 1e5)))
            self.megabits = round(2 ** (step / 2))
