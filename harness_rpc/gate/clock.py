"""The periods of a world that runs in real time."""

from time import monotonic

# A command this far into its period still runs at once. A later one waits for the next period, so
# that two commands never come in a burst.
_GRACE = 0.25


class Clock:
    """A fixed grid of periods, each used at most once: it neither drifts nor catches up."""

    def __init__(self, hz: float, first_period: int = 0) -> None:
        self._hz = hz
        self._origin = monotonic() - first_period / hz
        self.unused = first_period  # the earliest period that nothing has run in

    def period(self) -> int:
        """The period that a command run now would use."""
        return max(self.unused, int((monotonic() - self._origin) * self._hz))

    def next_turn(self) -> float:
        """When a command that arrives now may run."""
        period = self.period()
        if monotonic() > self._time(period + _GRACE):
            period += 1
        return self._time(period)

    def lapses_at(self) -> float:
        """When the next period counts as having had no command."""
        return self._time(self.unused + _GRACE)

    def lapse(self) -> None:
        """Uses up the periods whose grace is over."""
        latest = int((monotonic() - self._origin) * self._hz - _GRACE)
        self.unused = max(self.unused, latest) + 1

    def _time(self, period: float) -> float:
        return self._origin + period / self._hz
