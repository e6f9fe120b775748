"""The open windows, as the window manager lists them."""

import contextlib
import itertools
from collections.abc import Iterator
from time import monotonic, sleep
from typing import Any

from Xlib import X
from Xlib.error import XError

from .display import Display, Window

PRESS_SECONDS = 0.04
"""A press that a program sees even if it only looks 30 times a second."""

_LONGEST_PRESS_SECONDS = 0.25  # short of a double click's gap, and of a key's repeat
_AFTER_PING_SECONDS, _GAP_SECONDS = 0.002, 0.015
_TOOLKIT_MARK = "_NET_WM_USER_TIME_WINDOW"  # set by GTK and Qt, which never poll for input
_ACTIVATE_SECONDS = 1
_FROM_USER = 2


class WindowList:
    """The windows of one display. A handle is X's number for one; an id, such as w1, is ours."""

    def __init__(self, display: Display) -> None:
        self._display = display
        self._ids: dict[int, str] = {}
        self._numbers = itertools.count(1)
        self._pressed: object = None
        self._released_at = 0.0
        display.on_event.append(self._forget)

    def handles(self) -> list[int]:
        """The windows' handles, the front one first."""
        return list(self._display.read(self._display.root, "_NET_CLIENT_LIST_STACKING"))[::-1]

    def active(self) -> int:
        return int(next(iter(self._display.read(self._display.root, "_NET_ACTIVE_WINDOW")), 0))

    def open(self) -> dict[str, int]:
        """The handles by id, front first. Skips closed windows that the manager still lists."""
        self._display.sync_events()
        handles = self.handles()
        for handle in reversed(handles):
            if handle not in self._ids:
                with contextlib.suppress(XError):
                    window = self._window(handle)
                    window.change_attributes(event_mask=X.StructureNotifyMask)
                    window.get_geometry()  # raises if it closed before we subscribed
                    self._ids[handle] = f"w{next(self._numbers)}"
        return {self._ids[handle]: handle for handle in handles if handle in self._ids}

    def describe(self) -> list[dict[str, Any]]:
        """The front one first. A rect is that of the content, without title bar and border."""
        active, found = self.active(), []
        for name, handle in self.open().items():
            with contextlib.suppress(XError):  # it has just closed
                found.append({"id": name, **self._facts(handle, active)})
        return found

    def rect(self, handle: int) -> list[int]:
        window = self._window(handle)
        corner, size = self._display.root.translate_coords(window, 0, 0), window.get_geometry()
        return [corner.x, corner.y, size.width, size.height]

    def popups(self) -> list[list[int]]:
        """The rects of the menus and other windows that the window manager has no say in."""
        found = []
        for window in self._display.root.query_tree().children:
            with contextlib.suppress(XError):
                facts = window.get_attributes()
                if facts.override_redirect and facts.map_state == X.IsViewable:
                    found.append(self.rect(window.id))
        return found

    def at(self, x: int, y: int) -> int | None:
        """The window whose content shows at a point; 0 for a pop-up, None for anything else."""
        display, listed = self._display, self.handles()
        with contextlib.suppress(XError):
            window = top = display.root.translate_coords(display.root, x, y).child
            while window:
                if window.id in listed:
                    return int(window.id)
                window = window.translate_coords(display.root, x, y).child
            if top and top.get_attributes().override_redirect:
                # Openbox's own frames look like pop-ups, but for the window that each holds.
                framed = any(child.id in listed for child in top.query_tree().children)
                return None if framed else 0
        return None

    def activate(self, handle: int) -> None:
        """Returns once the window, or a dialog that it waits for, has the keyboard."""
        self._display.send(self._window(handle), "_NET_ACTIVE_WINDOW", [_FROM_USER])
        # After the first ping the manager has moved the focus; after the second, announced it.
        if self._display.ping_manager(_ACTIVATE_SECONDS):
            self._display.ping_manager(_ACTIVATE_SECONDS)

    def ping(self, handle: int | None, seconds: float) -> bool | None:
        """Whether the window's program handled its events in time. None if it takes no pings."""
        with contextlib.suppress(XError):
            return self._display.ping(self._window(handle), seconds) if handle else None
        return None

    @contextlib.contextmanager
    def pressing(self, what: object, handle: int | None, hurry: bool) -> Iterator[None]:
        """Surrounds a press, and waits until the program has seen it. The caller then releases.

        A program that polls misses a press that is released within one poll, and merges two presses
        if it misses the release between them. `hurry` shortens the wait for a slow program.
        """
        seconds = PRESS_SECONDS if hurry else _LONGEST_PRESS_SECONDS
        if what == self._pressed and monotonic() < self._released_at + PRESS_SECONDS:
            self._wait_until_seen(handle, seconds, then=_GAP_SECONDS)
        yield
        self._wait_until_seen(handle, seconds, then=_AFTER_PING_SECONDS)
        self._pressed, self._released_at = what, monotonic()

    def wait_until_read(self, seconds: float) -> bool | None:
        """Whether the focused program read its input in time. None if there is no telling."""
        with contextlib.suppress(XError):
            window = self._display.connection.get_input_focus().focus
            if isinstance(window, int):  # no window manager: keys go where the pointer is
                window = self._display.root.query_pointer().child
            listed = self.handles()
            managed = self._display.read(self._display.root, "_NET_SUPPORTING_WM_CHECK")
            while window and managed and window.id not in listed:
                window = window.query_tree().parent
            if window:
                answered = self._display.ping(window, seconds)
                if answered is None:
                    return self._display.repaint(window, seconds) or None
                return answered
        return True

    def _wait_until_seen(self, handle: int | None, seconds: float, then: float) -> None:
        """Pings, then pauses: a game answers mid-poll, and would read the next event with it."""
        with contextlib.suppress(XError):
            if not handle or self.ping(handle, seconds) is None:
                sleep(PRESS_SECONDS)
            elif not self._display.read(self._window(handle), _TOOLKIT_MARK):
                sleep(then)

    def _facts(self, handle: int, active: int) -> dict[str, Any]:
        display, window = self._display, self._window(handle)
        title, old_title, app = (
            bytes(display.read(window, name, bits=8))
            for name in ("_NET_WM_NAME", "WM_NAME", "WM_CLASS")
        )
        states = display.read(window, "_NET_WM_STATE")
        return {
            "app": app.partition(b"\0")[0].decode("latin-1"),
            "title": title.decode(errors="replace") or old_title.decode("latin-1"),
            "rect": self.rect(handle),
            "minimized": display.atom("_NET_WM_STATE_HIDDEN") in states,
            "active": handle == active,
        }

    def _window(self, handle: int) -> Window:
        return self._display.connection.create_resource_object("window", handle)

    def _forget(self, event: Any) -> None:
        """X reuses a closed window's handle, so drop its id: the next window needs a new one."""
        if event.type == X.DestroyNotify:
            self._ids.pop(event.window.id, None)
