"""Moves the pointer and presses its buttons, with pynput over XTEST."""

import contextlib
from collections.abc import Collection
from time import monotonic, sleep

from Xlib import X
from Xlib.error import ConnectionClosedError

from .display import Display
from .windows import PRESS_SECONDS, Windows

_DRAG_STEP_SECONDS = 0.01
_WHEEL = {"up": (0, 1), "down": (0, -1), "left": (-1, 0), "right": (1, 0)}


class Pointer:
    """Make it while the environment points at the display."""

    def __init__(self, display: Display, windows: Windows, private: bool) -> None:
        from pynput import mouse  # it connects as it loads

        self._display, self._windows, self._private = display, windows, private
        self._mouse, self._buttons = mouse.Controller(), mouse.Button
        self._held: set[str] = set()
        self._rest = (0.0, 0.0)

    def position(self) -> list[int]:
        at = self._display.root.query_pointer()
        return [at.root_x, at.root_y]

    def move(self, x: float, y: float) -> None:
        self._mouse.position = x, y

    def move_by(self, dx: float, dy: float) -> None:
        """As a mouse does, which pynput can't: games read its raw motion. Fractions add up."""
        x, y = dx + self._rest[0], dy + self._rest[1]
        self._rest = x - round(x), y - round(y)
        if round(x) or round(y):
            self._display.connection.xtest_fake_input(X.MotionNotify, True, x=round(x), y=round(y))
            self._display.connection.sync()

    def click(self, x: int, y: int, button: str, count: int) -> None:
        window = self._reach(x, y)
        for _ in range(count):
            self.hold([button])
            self._windows.let_see_press(window)
            self.hold([])

    def drag(self, start: tuple[int, int], end: tuple[int, int], seconds: float) -> None:
        self._reach(*start)
        self.hold(["left"])
        began, part = monotonic(), 0.0
        while part < 1:
            sleep(_DRAG_STEP_SECONDS)
            # A stall must not turn the drag into one jump.
            part = min((monotonic() - began) / seconds, part + 0.2, 1)
            self.move(*(round(a + (b - a) * part) for a, b in zip(start, end, strict=True)))
        sleep(PRESS_SECONDS)  # the target must agree to a drop before it comes
        self.hold([])

    def scroll(self, direction: str, amount: int) -> None:
        self._mouse.scroll(*(amount * step for step in _WHEEL[direction]))

    def hold(self, buttons: Collection[str]) -> None:
        """Leaves just these buttons down."""
        for name in self._held.difference(buttons):
            self._mouse.release(self._buttons[name])
        for name in set(buttons) - self._held:
            self._mouse.press(self._buttons[name])
        self._held = set(buttons)

    def close(self) -> None:
        # Left to itself pynput closes when it is collected, and complains if the server is gone.
        with contextlib.suppress(ConnectionClosedError):
            vars(self._mouse).pop("_display").close()

    def _reach(self, x: int, y: int) -> int | None:
        """Moves there. Gives the window that a press will reach at once, if that is known."""
        self.move(x, y)
        if not self._private:  # its window manager may look at each press first
            return None
        window = self._windows.at(x, y)
        if window and window != self._windows.active():
            self._windows.activate(window)
        return window
