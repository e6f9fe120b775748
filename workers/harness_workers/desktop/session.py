"""Where programs run: on a private desktop, or on a display that is already there."""

import contextlib
import os
import secrets
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import harness_rpc
from harness_rpc import ConfigError
from harness_rpc.isolation import processes, sandbox
from harness_rpc.isolation.policy import SYSTEM, Policy
from harness_rpc.isolation.watchdog import WATCHDOG

from .settings import DisplaySettings

HERE = Path(__file__).resolve().parent
START_SECONDS = 30
PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/games:/usr/games"
_SOCKETS = Path("/tmp/.X11-unix")
_UID = 1000
# Programs may have taken away the rights to folders in their home.
_REMOVE = ["/bin/sh", "-c", 'rm -rf -- "$@" || { chmod -R u+rwX -- "$1"; rm -rf -- "$@"; }', "rm"]


class DisplaySession:
    """A display that is already there. Its programs run as the user, with the user's files."""

    private = sandboxed = False

    def __init__(self, display: str) -> None:
        self.display = display
        self.home = Path.home()
        self.authority = os.environ.get("XAUTHORITY")
        self._environment = {**os.environ, "DISPLAY": display}
        if display != os.environ.get("DISPLAY"):
            # These lead to the programs of another screen.
            self._environment.pop("AT_SPI_BUS_ADDRESS", None)
            self._environment["DBUS_SESSION_BUS_ADDRESS"] = "disabled:"
        self._started: list[processes.Process] = []

    def start(self, argv: Sequence[str], **popen: Any) -> processes.Process:
        """Runs a program on this display until `stop` or `close`."""
        popen = {"cwd": self.home, "stdin": subprocess.DEVNULL} | popen
        self._started.append(processes.spawn(argv, env=self._environment, **popen))
        return self._started[-1]

    def stop(self, process: processes.Process) -> None:
        self._started.remove(process)
        self._stop([process])

    def running(self) -> int:
        return sum(process.poll() is None for process in self._started)

    def output_tail(self) -> str:
        """What its programs printed last, as the end of a sentence."""
        return ""

    def close(self) -> None:
        self._stop(self._started)
        self._started.clear()

    def _stop(self, programs: Sequence[processes.Process]) -> None:
        processes.stop_all(programs, grace=0 if self.private else 1)


class PrivateSession(DisplaySession):
    """An X server, a bus and a window manager of its own, and a new home folder.

    Each has a sandbox with its own network, so it has no abstract socket that others could reach,
    and its own processes, so a terminal can't stop the server.
    """

    private = True

    def __init__(self, settings: DisplaySettings, files: Mapping[str, str]) -> None:
        # In its own network an X server can't tell which numbers are taken, so chance decides.
        number = 1000 + secrets.randbelow(10**9)
        super().__init__(f":{number}")
        self.sandboxed = sandbox.problem() is None
        self._settings, self._hidden = settings, _own_folders(settings.readable)
        self._sandboxes: dict[processes.Process, sandbox.Sandbox] = {}
        self._socket = _SOCKETS / f"X{number}"
        self._folder = folder = Path(tempfile.mkdtemp(prefix="harness-desktop-"))
        self._cleanup = contextlib.ExitStack()
        self._cleanup.enter_context(WATCHDOG.cleanup([*_REMOVE, str(folder), str(self._socket)]))
        self._log = (folder / "log").open("ab")
        self.home, self.authority = folder / "home", str(folder / "ours/cookie")
        try:
            self._write_config(number)
            write_files(self.home, {**settings.files, **files})
            self._start_servers()
        except BaseException:
            self.close()
            raise

    def start(self, argv: Sequence[str], **popen: Any) -> processes.Process:
        for ended in [each for each in self._sandboxes if each.poll() is not None]:
            self._sandboxes.pop(ended).stop()
        return self._start_confined(argv, is_x_server=False, **popen)

    def output_tail(self) -> str:
        words = " ".join(processes.log_tail(self._folder / "log", lines=3, limit=600).split())
        return f"; its last output: {words}" if words else ""

    def close(self) -> None:
        super().close()
        self._log.close()
        self._cleanup.close()

    def _stop(self, programs: Sequence[processes.Process]) -> None:
        if not self.sandboxed:
            super()._stop(programs)
        boxes = [self._sandboxes.pop(each) for each in programs if each in self._sandboxes]
        for box in boxes:
            box.kill()
        for box in boxes:
            box.stop()

    def _inside(self, part: str) -> str:
        """The name under which programs know a part of this session's folder."""
        names = {"home": "/home/user", "run": f"/run/user/{_UID}", "ours": "/run/desktop"}
        return names[part] if self.sandboxed else str(self._folder / part)

    def _write_config(self, number: int) -> None:
        for part in ("home", "run", "ours"):
            (self._folder / part).mkdir(mode=0o700)
        ours = self._folder / "ours"
        (ours / "cookie").write_bytes(_cookie(number))
        (ours / "passwd").write_text(f"user:x:{_UID}:{_UID}::{self._inside('home')}:/bin/bash\n")
        (ours / "group").write_text(f"user:x:{_UID}:\n")
        (ours / "compose").write_text('<Multi_key> <a> : "a"\n')
        for name in ("openbox.xml", "bus.xml"):
            shutil.copy(HERE / name, ours)
        with contextlib.suppress(FileExistsError):
            _SOCKETS.mkdir()
            _SOCKETS.chmod(0o1777)
        bus = f"unix:path={self._inside('run')}/bus"
        self._environment = {
            "PATH": PATH,
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "HOME": self._inside("home"),
            "XDG_RUNTIME_DIR": self._inside("run"),
            "DISPLAY": self.display,
            "XAUTHORITY": f"{self._inside('ours')}/cookie",
            "DBUS_SESSION_BUS_ADDRESS": bus,
            "AT_SPI_BUS_ADDRESS": bus,
            "ACCESSIBILITY_ENABLED": "1",
            "QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1",
            "GTK_MODULES": "gail:atk-bridge",
            "GDK_GL": "disable",
            "GSETTINGS_BACKEND": "keyfile",  # settings become a file that a grader can read
            "SDL_AUDIODRIVER": "dummy",
        }

    def _start_servers(self) -> None:
        settings, ours = self._settings, self._inside("ours")
        screen = f"{settings.width}x{settings.height}x24"
        server = ["Xvfb", self.display, "-screen", "0", screen, "-dpi", "96", "-displayfd", "1"]
        server += ["-auth", f"{ours}/cookie", "-nolisten", "tcp", "-noreset", "-s", "0"]
        self._start_server("Xvfb", server)
        bus = ["dbus-daemon", f"--config-file={ours}/bus.xml", "--nofork", "--print-address"]
        self._start_server("dbus-daemon", bus)
        if settings.layout != "us" and self.start(["setxkbmap", settings.layout]).wait():
            raise ConfigError(f"there is no keyboard layout {settings.layout!r}")
        # It rereads its compose table for each keycode that typing remaps. A full one takes 40 ms.
        manager = ["env", f"XCOMPOSEFILE={ours}/compose", "openbox", "--sm-disable"]
        manager += ["--config-file", f"{ours}/openbox.xml"]
        self._start_server("openbox", [*manager, "--startup", "echo"])

    def _start_server(self, name: str, argv: Sequence[str]) -> None:
        """Waits for the line that each server prints once it is ready."""
        process = self._start_confined(argv, is_x_server=name == "Xvfb", stdout=subprocess.PIPE)
        assert process.stdout
        with process.stdout as pipe, contextlib.suppress(TimeoutError):
            if processes.read_ready(pipe.fileno(), START_SECONDS):
                return
        raise RuntimeError(f"{name} did not start{self.output_tail()}")

    def _start_confined(
        self, argv: Sequence[str], is_x_server: bool, **popen: Any
    ) -> processes.Process:
        """The X server makes its socket and has no network. Other programs read that socket."""
        popen = {"stdout": self._log, "stderr": self._log} | popen
        if not self.sandboxed:
            return super().start(argv, **popen)
        folder = self._folder
        readable, writable = ([], [_SOCKETS]) if is_x_server else ([self._socket], [])
        given = [Path(path).absolute() for path in self._settings.readable]
        shown = [*SYSTEM, "/opt", "/var/cache/fontconfig", HERE / "reader", *given]
        policy = Policy(
            readable={str(path): path for path in (*shown, *readable)}
            | {self._inside("ours"): folder / "ours"}
            | {f"/etc/{name}": folder / "ours" / name for name in ("passwd", "group")},
            writable={str(path): path for path in writable}
            | {self._inside(part): folder / part for part in ("home", "run")},
            hidden=self._hidden,
            network=self._settings.network and not is_x_server,
            variables=self._environment,
            cwd=popen.pop("cwd", self._inside("home")),
            uid=_UID,
        )
        box = sandbox.Sandbox(argv, policy, **{"stdin": subprocess.DEVNULL} | popen)
        self._sandboxes[box.process] = box
        self._started.append(box.process)
        return box.process


def _own_folders(readable: Iterable[str]) -> set[Path]:
    """Where graders may lie. These stay hidden even within /usr, /opt or a readable folder."""
    packages = [Path(folder) for folder in sys.path if Path(folder, "package.toml").is_file()]
    names = [HERE.parent, Path(harness_rpc.__file__).parent, Path.cwd(), Path.home(), *packages]
    paths = {Path(name).resolve() for name in names} - {Path(name).resolve() for name in readable}
    # Hiding / or /usr, were the worker started there, would leave nothing to run.
    needed = [Path(name) for name in ("/usr/bin", "/usr/lib", "/usr/share", "/etc")]
    return {path for path in paths if not any(each.is_relative_to(path) for each in needed)}


def write_files(home: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        if name.endswith("/"):
            (home / name).mkdir(parents=True, exist_ok=True)
        else:
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text, encoding="utf-8")


def _cookie(number: int) -> bytes:
    """An Xauthority file with one new key."""
    local = 256
    fields = socket.gethostname(), str(number), "MIT-MAGIC-COOKIE-1"
    parts = [*map(str.encode, fields), secrets.token_bytes(16)]
    return struct.pack(">H", local) + b"".join(struct.pack(">H", len(p)) + p for p in parts)
