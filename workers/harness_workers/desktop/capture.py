"""The image of the screen. Only what XDamage saw drawn is read again."""

from time import monotonic, sleep

import mss
import numpy as np
from numpy.typing import NDArray

from harness_rpc import Frame

from .display import Display, PixelBox, display_environment

_CARET_WIDTH = 4
_COLOUR = 0x00FFFFFF  # the fourth byte of a pixel is undefined
_POLL_SECONDS = 0.01


class Capture:
    """A copy of the screen, kept current from the regions that XDamage reports."""

    def __init__(self, display: Display, cursor: bool) -> None:
        self._display, self._cursor = display, cursor
        with display_environment(display.session):
            self._grabber = mss.MSS(with_cursor=cursor)
        self._pixels = np.zeros((display.box.bottom, display.box.right), np.uint32)

    def frame(self) -> Frame:
        if self._cursor:  # the cursor moves without causing damage events
            pixels = self._grab(self._display.box)
        else:
            if box := self._display.take_damage():
                self._keep(box, self._grab(box))
            pixels = self._pixels
        return Frame(pixels.view(np.uint8).reshape(*pixels.shape, 4), "bgrx")

    def settle(self, quiet: float, seconds: float) -> bool:
        """Waits until no pixel has changed for `quiet` seconds, ignoring one blinking caret."""
        display, caret = self._display, None
        self._change()
        deadline, quiet_at = monotonic() + seconds, monotonic() + quiet
        while True:
            display.wait(lambda: display.damaged, min(deadline, quiet_at) - monotonic())
            if change := self._change():
                thin = change.right - change.left <= _CARET_WIDTH
                if thin and caret in (None, change):
                    caret = change
                else:
                    caret, quiet_at = change if thin else None, monotonic() + quiet
            if monotonic() >= min(deadline, quiet_at):
                return quiet_at <= deadline
            sleep(_POLL_SECONDS)

    def close(self) -> None:
        self._grabber.close()

    def _change(self) -> PixelBox | None:
        """Reads what was drawn, and gives the box around the pixels that it changed."""
        if not (box := self._display.take_damage()):
            return None
        new, differs = self._grab(box), self._pixels[box.top : box.bottom, box.left : box.right]
        differs ^= new  # in place, as the old pixels are about to go
        columns, rows = (
            np.flatnonzero(np.bitwise_or.reduce(differs, axis) & _COLOUR) for axis in (0, 1)
        )
        self._keep(box, new)
        if not rows.size:
            return None
        left, top = box.left + int(columns[0]), box.top + int(rows[0])
        return PixelBox(left, top, box.left + int(columns[-1]) + 1, box.top + int(rows[-1]) + 1)

    def _grab(self, box: PixelBox) -> NDArray[np.uint32]:
        shot = self._grabber.grab(box)
        return np.frombuffer(shot.raw, np.uint32).reshape(shot.height, shot.width)

    def _keep(self, box: PixelBox, pixels: NDArray[np.uint32]) -> None:
        if box == self._display.box:
            self._pixels = pixels
        else:
            self._pixels[box.top : box.bottom, box.left : box.right] = pixels
