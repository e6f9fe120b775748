"""Moves the pointer and presses its buttons, through XTEST."""

from collections.abc import Collection
from time import monotonic, sleep

from Xlib import X

from .display import Display
from .windows import PRESS_SECONDS, WindowList

_DRAG_STEP_SECONDS = 0.01
_BUTTONS = {"left": 1, "middle": 2, "right": 3}
_WHEEL = {"up": 4, "down": 5, "left": 6, "right": 7}


class Pointer:
    """The mouse of one display."""

    def __init__(self, display: Display, windows: WindowList, private: bool) -> None:
        self._display, self._windows, self._private = display, windows, private
        self._send, self._sync = display.connection.xtest_fake_input, display.connection.sync
        self._held: set[str] = set()
        self._remainder = (0.0, 0.0)

    def position(self) -> list[int]:
        at = self._display.root.query_pointer()
        return [at.root_x, at.root_y]

    def move(self, x: int, y: int) -> None:
        self._send(X.MotionNotify, x=x, y=y)
        self._sync()

    def move_by(self, dx: float, dy: float) -> None:
        """Moves relatively, as games read raw motion. Fractions of a pixel carry over."""
        x, y = dx + self._remainder[0], dy + self._remainder[1]
        self._remainder = x - round(x), y - round(y)
        if round(x) or round(y):
            self._send(X.MotionNotify, True, x=round(x), y=round(y))
            self._sync()

    def click(self, x: int, y: int, button: str, count: int) -> None:
        window = self._move_and_activate(x, y)
        for _ in range(count):
            with self._windows.pressing((button, x, y), window, hurry=count > 1):
                self.hold([button])
            self.hold([])

    def drag(self, start: tuple[int, int], end: tuple[int, int], seconds: float) -> None:
        self._move_and_activate(*start)
        self.hold(["left"])
        began, progress = monotonic(), 0.0
        while progress < 1:
            sleep(_DRAG_STEP_SECONDS)
            # A stall must not turn the drag into one jump.
            progress = min((monotonic() - began) / seconds, progress + 0.2, 1)
            self.move(*(round(a + (b - a) * progress) for a, b in zip(start, end, strict=True)))
        sleep(PRESS_SECONDS)  # the drop target needs time to accept the drag
        self.hold([])

    def scroll(self, direction: str, amount: int) -> None:
        for event in (X.ButtonPress, X.ButtonRelease) * amount:
            self._send(event, _WHEEL[direction])
        self._sync()

    def hold(self, buttons: Collection[str]) -> None:
        """Leaves just these buttons down."""
        if changed := self._held.symmetric_difference(buttons):
            for name in changed:
                self._send(X.ButtonPress if name in buttons else X.ButtonRelease, _BUTTONS[name])
            self._sync()
            self._held = set(buttons)

    def _move_and_activate(self, x: int, y: int) -> int | None:
        """Moves there and activates the window under it. Returns that window, if known."""
        self.move(x, y)
        if not self._private:  # another window manager may intercept each press
            return None
        window = self._windows.at(x, y)
        if window and window != self._windows.active():
            self._windows.activate(window)
        return window
