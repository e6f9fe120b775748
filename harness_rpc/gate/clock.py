"""The control periods of an environment that runs in real time."""

from time import monotonic

# A command that arrives within this fraction of a period's start runs at once. A later one waits
# for the next period, so that two commands never come in a burst.
_GRACE = 0.25


class RealTimeClock:
    """A fixed grid of numbered periods, each used at most once. It never drifts or catches up."""

    def __init__(self, hz: float, first_period: int = 0) -> None:
        self._hz = hz
        self._origin = monotonic() - first_period / hz
        self.first_free_period = first_period  # the earliest one that nothing has run in

    def period(self) -> int:
        """The period that a command run now would use."""
        return max(self.first_free_period, int((monotonic() - self._origin) * self._hz))

    def next_tick_time(self) -> float:
        """When a command that arrives now may run."""
        period = self.period()
        if monotonic() > self._start_of(period + _GRACE):
            period += 1
        return self._start_of(period)

    def deadline(self) -> float:
        """When the first free period counts as missed, unless a command has arrived."""
        return self._start_of(self.first_free_period + _GRACE)

    def skip_missed_periods(self) -> None:
        latest = int((monotonic() - self._origin) * self._hz - _GRACE)
        self.first_free_period = max(self.first_free_period, latest) + 1

    def _start_of(self, period: float) -> float:
        return self._origin + period / self._hz
