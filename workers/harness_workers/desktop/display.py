"""The connection to the X server: its events, damaged regions and pings."""

import contextlib
import os
import select
from collections.abc import Callable, Iterator
from time import monotonic
from typing import Any, NamedTuple

import Xlib.display
import Xlib.error
from Xlib import X, Xatom
from Xlib.ext import damage
from Xlib.protocol import event as events

from harness_rpc import ConfigError

from .session import DisplaySession

Window = Any  # python-xlib has no types

_REPAINTS = 3


class PixelBox(NamedTuple):
    """A rectangle of pixels. `right` and `bottom` lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def from_rect(cls, x: int, y: int, width: int, height: int) -> "PixelBox":
        return cls(x, y, x + width, y + height)

    @property
    def area(self) -> int:
        return max(self.right - self.left, 0) * max(self.bottom - self.top, 0)

    def union(self, other: "PixelBox | None") -> "PixelBox":
        if other is None:
            return self
        return PixelBox(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def intersection(self, other: "PixelBox") -> "PixelBox":
        return PixelBox(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))


@contextlib.contextmanager
def display_environment(session: DisplaySession) -> Iterator[None]:
    """Sets DISPLAY and XAUTHORITY for a while, as X libraries read them when they connect."""
    wanted = {"DISPLAY": session.display, "XAUTHORITY": session.authority}
    before = {name: os.environ.get(name) for name in wanted}
    _set_variables(wanted)
    try:
        yield
    finally:
        _set_variables(before)


def _set_variables(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


class Display:
    """A connection to an X server. Every call raises once the server is gone."""

    def __init__(self, session: DisplaySession) -> None:
        self.session = session
        self.connection = connection = _connect(session)
        # A window may close at any moment, and requests without replies then fail harmlessly.
        connection.set_error_handler(lambda *_: None)
        screen = connection.screen()
        self.root: Window = screen.root
        self.box = PixelBox(0, 0, screen.width_in_pixels, screen.height_in_pixels)
        self.visible = self.box  # a program can change the screen's size
        mask = X.StructureNotifyMask | X.SubstructureNotifyMask | X.PropertyChangeMask
        self.root.change_attributes(event_mask=mask)
        connection.xtest_grab_control(True)  # go on while a program has grabbed the server
        self._helper = self.root.create_window(0, 0, 1, 1, 0, 0, event_mask=X.PropertyChangeMask)
        connection.damage_query_version()
        self._damage = self.root.damage_create(damage.DamageReportBoundingBox)
        self._damage_event = connection.extension_event.DamageNotify
        self.damaged: PixelBox | None = self.box
        self.on_event: list[Callable[[Any], None]] = []
        self._pings = 0

    def close(self) -> None:
        with contextlib.suppress(Xlib.error.ConnectionClosedError):
            self.connection.close()

    def resized(self, expected: PixelBox) -> ConfigError:
        """The error for an existing display that no longer has the profile's size."""
        now, then = (f"{box.right}x{box.bottom}" for box in (self.visible, expected))
        return ConfigError(f"the screen was {then} and is now {now}; start the worker again")

    def announce_bus(self, address: str) -> None:
        """Puts the accessibility bus's address where every toolkit looks for it."""
        self.root.change_property(self.atom("AT_SPI_BUS"), Xatom.STRING, 8, address.encode())
        self.connection.sync()

    def atom(self, name: str) -> int:
        return int(self.connection.get_atom(name))

    def read(self, window: Window, name: str, bits: int = 32) -> Any:
        """The values of a window's property; empty if it isn't set, or not with that many bits."""
        found = window.get_property(self.atom(name), X.AnyPropertyType, 0, 16384)
        return found.value if found and found.format == bits else ()

    def send(self, window: Window, name: str, values: list[int], to_manager: bool = True) -> None:
        """Sends a ClientMessage about a window, to the window manager or to the window itself."""
        message = events.ClientMessage(
            window=window, client_type=self.atom(name), data=(32, values + [0] * (5 - len(values)))
        )
        mask = X.SubstructureRedirectMask | X.SubstructureNotifyMask
        (self.root if to_manager else window).send_event(message, mask if to_manager else 0)

    def sync_events(self) -> None:
        """Handles every event that the server has generated so far."""
        self.connection.sync()
        self._take_events()

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        """Asks `condition` after each event, and every 50 ms, until it holds or the time is up."""
        deadline = monotonic() + seconds
        self.connection.flush()
        while True:
            self._take_events()
            if condition():
                return True
            if (left := deadline - monotonic()) <= 0:
                return False
            if not self.connection.pending_events():
                select.select([self.connection], [], [], min(left, 0.05))

    def take_damage(self) -> PixelBox | None:
        """The box around all that was drawn since the last call."""
        cleared = self.connection.display.request_serial
        self.connection.damage_subtract(self._damage)
        arrived: list[Any] = []
        with self._listening(arrived.append):
            self.sync_events()
        drawn, self.damaged = self.damaged, None
        # Keep a box reported just after the clearing: the server won't report within it again.
        for event in arrived:
            if event.type == self._damage_event and (event.sequence_number - cleared) % 65536 < 2:
                self.damaged = _area(event)
        drawn = drawn and drawn.intersection(self.box)
        return drawn if drawn and drawn.area else None

    def ping(self, window: Window, seconds: float) -> bool | None:
        """Whether the program handled its pending events in time. None if it takes no pings."""
        ping = self.atom("_NET_WM_PING")
        window.change_attributes(event_mask=X.StructureNotifyMask)
        if ping not in self.read(window, "WM_PROTOCOLS"):
            return None
        self._pings += 1
        asked = [ping, self._pings, window.id]
        self.send(window, "WM_PROTOCOLS", asked, to_manager=False)
        return self._await(X.ClientMessage, lambda e: [*e.data[1][:3]] == asked, window, seconds)

    def ping_manager(self, seconds: float) -> bool:
        """Whether the window manager handled its pending events in time."""
        self.send(self._helper, "_NET_REQUEST_FRAME_EXTENTS", [])
        answer = self.atom("_NET_FRAME_EXTENTS")
        return self._await(X.PropertyNotify, lambda e: e.atom == answer, self._helper, seconds)

    def repaint(self, window: Window, seconds: float) -> bool:
        """A ping for programs that take none: has the middle of the window drawn again.

        A program reads its events between one drawing and the next. The first drawing to come may
        have been under way already, so it is asked several times.
        """
        size, corner = window.get_geometry(), self.root.translate_coords(window, 0, 0)
        box = PixelBox.from_rect(corner.x, corner.y, size.width, size.height).intersection(self.box)
        x, y = (box.left + box.right) // 2, (box.top + box.bottom) // 2
        inner = window
        while (at := inner.translate_coords(self.root, x, y)).child:
            inner = at.child
        pixel = PixelBox.from_rect(x, y, 1, 1)
        ask = events.Expose(window=inner, x=at.x, y=at.y, width=1, height=1, count=0)
        watch = self.root.damage_create(damage.DamageReportRawRectangles)

        def drawn(event: Any) -> object:
            return event.damage == watch and _area(event).intersection(pixel).area

        try:
            for _ in range(_REPAINTS):
                self.sync_events()  # a new watch first reports the whole screen
                inner.get_geometry()  # raises if it has closed
                inner.send_event(ask, X.ExposureMask)
                if not self._await(self._damage_event, drawn, window, seconds):
                    return False
            return True
        finally:
            self.connection.damage_destroy(watch)

    def _await(
        self, kind: int, test: Callable[[Any], object], window: Window, seconds: float
    ) -> bool:
        """Waits for an event of this kind that passes `test`, or for the window to close."""
        seen: list[object] = []

        def listen(event: Any) -> None:
            closed = event.type == X.DestroyNotify and event.window == window
            if closed or (event.type == kind and test(event)):
                seen.append(event)

        with self._listening(listen):
            return self.wait(lambda: seen, seconds)

    @contextlib.contextmanager
    def _listening(self, listener: Callable[[Any], None]) -> Iterator[None]:
        self.on_event.append(listener)
        try:
            yield
        finally:
            self.on_event.remove(listener)

    def _take_events(self) -> None:
        while count := self.connection.pending_events():
            for _ in range(count):
                event = self.connection.next_event()
                if event.type == self._damage_event and event.damage == self._damage:
                    self.damaged = _area(event).union(self.damaged)
                elif event.type == X.ConfigureNotify and event.window == self.root:
                    size = self.root.get_geometry()
                    self.visible, self.damaged = PixelBox(0, 0, size.width, size.height), self.box
                for listener in self.on_event:
                    listener(event)


def _area(event: Any) -> PixelBox:
    return PixelBox.from_rect(event.area.x, event.area.y, event.area.width, event.area.height)


def _connect(session: DisplaySession) -> Any:
    name = session.display
    is_users = name == os.environ.get("DISPLAY", name)
    wayland = not session.private and is_users and "WAYLAND_DISPLAY" in os.environ
    if not wayland:
        try:
            with display_environment(session):
                connection = Xlib.display.Display(name)
        except (Xlib.error.DisplayError, Xlib.error.ConnectionClosedError, OverflowError) as error:
            raise ConfigError(f"can't open the X display {name!r}: {error}") from None
        offered = connection.list_extensions()
        wayland = "XWAYLAND" in offered
    if wayland:
        raise ConfigError(
            f"the display {name!r} belongs to a Wayland session, which lets no X program see or "
            "drive the screen; log in with Xorg, or leave out `display` for a private desktop"
        )
    if lacking := [each for each in ("XTEST", "DAMAGE") if each not in offered]:
        raise ConfigError(f"the X display {name!r} lacks the extension {lacking[0]}")
    return connection
