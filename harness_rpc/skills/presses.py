"""Remembers a game's recent presses, so that a skill can wait instead of being rejected."""

from collections import deque
from collections.abc import Mapping
from typing import Any

# The controls that are down. A button is "button:NAME", as a key may have the same name.
Held = frozenset[str]


def held_by(command: Mapping[str, Any]) -> Held:
    buttons = [f"button:{name}" for name in command.get("buttons", ())]
    return frozenset([*command.get("keys", ()), *buttons])


class PressCounter:
    """The latest presses. As in the shield, one counts for `window` periods, from its own on."""

    def __init__(self, limit: int, window: int) -> None:
        self._limit, self._window = limit, window
        self._periods: deque[int] = deque(maxlen=limit)
        self.held: Held = frozenset()

    def record(self, held: Held, period: int) -> None:
        if held != self.held:
            self._periods.extend([period] * len(held - self.held))
            self.held = held

    def delay(self, held: Held, period: int) -> int:
        """How many periods must pass before `held` may go down. 0 if waiting can't help."""
        new = len(held - self.held)
        excess = len(self._periods) + new - self._limit
        if excess <= 0 or new > self._limit:
            return 0
        return max(0, self._periods[excess - 1] + self._window - period)

    def forget_from(self, period: int) -> None:
        """Takes back presses that were planned and did not run."""
        while self._periods and self._periods[-1] >= period:
            self._periods.pop()
        self.held = frozenset()
