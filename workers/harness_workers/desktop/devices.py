"""A display with its image, keyboard and pointer: what a desktop and a game share."""

import contextlib
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from Xlib.error import ConnectionClosedError

from harness_rpc import ConfigError
from harness_rpc.isolation import processes, sandbox

from .capture import Capture
from .display import Display
from .keyboard import Keyboard
from .pointer import Pointer
from .session import PATH, DisplaySession, PrivateSession
from .settings import DisplaySettings
from .windows import WindowList

_HANDOVER_SECONDS = 1


class DisplayDevices:
    """One episode's display, with its windows, keyboard, pointer and screen capture."""

    def __init__(self, settings: DisplaySettings, files: Mapping[str, str]) -> None:
        with contextlib.ExitStack() as stack:
            name = settings.display
            session = DisplaySession(name) if name else PrivateSession(settings, files)
            self.session = stack.enter_context(contextlib.closing(session))
            self.display = display = stack.enter_context(contextlib.closing(Display(session)))
            self.windows = WindowList(display)
            self.keyboard = Keyboard(display, self.windows)
            self.pointer = Pointer(display, self.windows, session.private)
            self.capture = Capture(display, settings.cursor)
            stack.callback(self.capture.close)
            stack.callback(self._release_if_connected)
            self.close = stack.pop_all().close

    def launch(self, argv: Sequence[str], seconds: float) -> tuple[processes.Process, bool]:
        """Starts a program. Also says whether a window of it came up within that time."""
        before = self.windows.open()
        program = self.session.start(argv)

        opened: list[int] = []

        def look() -> bool:
            opened[:] = [handle for id, handle in self.windows.open().items() if id not in before]
            return bool(opened)

        self.display.wait(lambda: look() or program.poll() is not None, seconds)
        if not opened and program.poll() is not None:
            # A second instance of a program may end before the window is there.
            self.display.wait(look, _HANDOVER_SECONDS)
        if opened:  # soon after typing, a window manager keeps the keyboard where it is
            self.windows.activate(opened[0])
        return program, bool(opened)

    def release(self) -> None:
        self.keyboard.release()
        self.pointer.hold([])

    def _release_if_connected(self) -> None:
        with contextlib.suppress(ConnectionClosedError):
            self.release()


class DisplayWorker:
    """The base of the desktop and the game. Each episode gets new `devices`."""

    def __init__(self, settings: DisplaySettings) -> None:
        self._facts, self._cleanup = _describe(settings), contextlib.ExitStack()

    def observe(self) -> dict[str, object]:
        return {"images": {"screen": self.devices.capture.frame()}}

    def release_controls(self) -> None:
        self.devices.release()

    def close(self) -> None:
        self._cleanup.close()

    def _open_devices(self, settings: DisplaySettings, files: Mapping[str, str]) -> None:
        self.devices: DisplayDevices = DisplayDevices(settings, files)
        self._cleanup.callback(self.devices.close)


def _describe(settings: DisplaySettings) -> dict[str, object]:
    """The part of a profile that follows from the settings, which this checks."""
    if settings.display:
        with contextlib.closing(Display(DisplaySession(settings.display))) as display:
            return {"screen": display.box[2:], "needs_token": True, "sandboxed": False}
    for path in settings.readable:
        if not Path(path).exists():
            raise ConfigError(f"readable lists {path!r}, which does not exist")
    if problem := sandbox.problem():
        print(f"The desktop's programs can read all that this user can, since {problem}")
    return {"screen": [settings.width, settings.height], "sandboxed": not problem}


def check_installed(argv: Sequence[str], settings: DisplaySettings) -> None:
    if not shutil.which(argv[0], path=None if settings.display else PATH):
        raise ConfigError(f"there is no program {argv[0]!r}; install it, or give its full path")
