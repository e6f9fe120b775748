"""Estimates what a link carries, so that the worker can choose how hard to pack."""

import math
from collections import deque

# A smaller reply says more about latency than about bandwidth.
_TELLING_BYTES = 8 << 10


class LinkSpeed:
    def __init__(self) -> None:
        self.latency = math.inf
        self._rates: deque[float] = deque(maxlen=16)
        self.megabits = 0  # 0 until known

    def note(self, size: int, seconds: float) -> None:
        """Takes one reply's size, and its round trip less the worker's own time."""
        self.latency = min(self.latency, seconds)
        if size >= _TELLING_BYTES:
            # Delays only ever make a link look slower, so the best of the latest is the truest.
            self._rates.append(size * 8e-6 / max(seconds - self.latency, 1e-6))
            # In coarse steps, since the worker checks a request's options only when they change.
            step = round(2 * math.log2(min(max(*self._rates, 1), 1e5)))
            self.megabits = round(2 ** (step / 2))
