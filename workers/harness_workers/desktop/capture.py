"""The image of the screen. Only what XDamage saw drawn is read again."""

import ctypes
import struct
from time import monotonic, sleep
from typing import Any

import mss
import numpy as np
from numpy.typing import NDArray

from harness_rpc import Frame

from .display import Display, PixelBox, display_environment

_CARET_WIDTH = 4
_COLOUR = 0x00FFFFFF  # the fourth byte of a pixel is undefined
_POLL_SECONDS = 0.01
_GRAB_CONTROL = 3


class Capture:
    """A copy of the screen, kept current from the regions that XDamage reports."""

    def __init__(self, display: Display, cursor: bool) -> None:
        self._display, self._cursor = display, cursor
        with display_environment(display.session):
            self._grabber = mss.MSS(with_cursor=cursor)
        _ignore_server_grabs(self._grabber, display)
        self._pixels = np.zeros((display.box.bottom, display.box.right), np.uint32)

    def frame(self) -> Frame:
        if self._cursor:  # the cursor moves without causing damage events
            return _frame(self._grab(self._display.box))
        if box := self._display.take_damage():
            self._keep(box, self._grab(box))
        return self.last_frame()

    def last_frame(self) -> Frame:
        """The copy as it is, without asking the server."""
        return _frame(self._pixels)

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
        """Where a program has made a private screen smaller, the rest of the box is black."""
        display, visible = self._display, self._display.visible
        if visible != display.box and not display.session.private:
            raise display.resized(display.box)
        try:
            if (part := box.intersection(visible)) == box:
                return self._read(box)
            pixels = np.zeros((box.bottom - box.top, box.right - box.left), np.uint32)
            if part.area:
                pixels[: part.bottom - part.top, : part.right - part.left] = self._read(part)
            return pixels
        except mss.ScreenShotError:
            display.sync_events()
            if display.visible == visible:
                raise
            return self._grab(box)

    def _read(self, box: PixelBox) -> NDArray[np.uint32]:
        shot = self._grabber.grab(box)
        return np.frombuffer(shot.raw, np.uint32).reshape(shot.height, shot.width)

    def _keep(self, box: PixelBox, pixels: NDArray[np.uint32]) -> None:
        if box == self._display.box:
            self._pixels = pixels
        else:
            self._pixels[box.top : box.bottom, box.left : box.right] = pixels


def _frame(pixels: NDArray[np.uint32]) -> Frame:
    return Frame(pixels.view(np.uint8).reshape(*pixels.shape, 4), "bgrx")


def _ignore_server_grabs(grabber: Any, display: Display) -> None:
    """Sends XTEST's GrabControl on mss's own connection, for which mss has no call."""
    opcode = display.connection.display.get_extension_major("XTEST")
    request = ctypes.create_string_buffer(struct.pack("=BBH?3x", opcode, _GRAB_CONTROL, 2, True), 8)
    # libxcb wants two spare iovecs before the request's own, and an xcb_protocol_request_t.
    iovecs = (ctypes.c_size_t * 6)(0, 0, 0, 0, ctypes.addressof(request), len(request))
    own = ctypes.byref(iovecs, ctypes.sizeof(iovecs) * 2 // 3)
    form = struct.pack("NPBB0P", 1, 0, opcode, True)
    xcb, connection = ctypes.CDLL("libxcb.so.1"), ctypes.byref(grabber._impl.conn)
    xcb.xcb_send_request(connection, 0, own, form)
    xcb.xcb_flush(connection)
