"""Limits the time that a worker spends on images which only its record would get."""

from time import monotonic, process_time

# The budget: this much at first, then shares of the process's other work and of the time passed.
_FIRST_SECONDS, _CPU_SHARE, _WALL_SHARE = 0.05, 0.1, 0.01
_ENCODING_SECONDS_PER_BYTE = 1e-9  # spent on the writer's thread, so it can't be timed here


class DrawingBudget:
    """Lasts for a worker's life, as one slow image can cost more than a whole episode."""

    def __init__(self) -> None:
        self._started = monotonic()
        self._spent = self._last_cost = 0.0

    def allows(self, first_or_last: bool) -> bool:
        """Other images leave enough for an episode's last one and the next episode's first."""
        earned = _CPU_SHARE * (process_time() - self._spent)
        earned += _FIRST_SECONDS + _WALL_SHARE * (monotonic() - self._started)
        return earned - self._spent > (0 if first_or_last else 3 * self._last_cost)

    def charge(self, cpu_seconds: float, image_bytes: int) -> None:
        self._last_cost = cpu_seconds + image_bytes * _ENCODING_SECONDS_PER_BYTE
        self._spent += self._last_cost
