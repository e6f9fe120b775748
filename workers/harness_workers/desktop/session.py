"""Where programs run: on a private desktop, or on a display that is already there."""

import contextlib
import os
import secrets
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness_rpc import ConfigError
from harness_rpc.isolation import processes, sandbox
from harness_rpc.isolation.policy import Policy
from harness_rpc.isolation.quotas import QuotaMonitor
from harness_rpc.isolation.watchdog import WATCHDOG

from .access import HERE, is_sandboxed, program_policy
from .settings import DisplaySettings
from .task import Files, write_files

START_SECONDS = 30
PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/games:/usr/games"
_SOCKETS = Path("/tmp/.X11-unix")
_UID = 1000
_EXIT_SECONDS = 0.3  # from a server's closed sockets to its sandbox's end
# Programs may have taken away the rights to folders in their home.
_REMOVE = ["/bin/sh", "-c", 'rm -rf -- "$@" || { chmod -R u+rwX -- "$1"; rm -rf -- "$@"; }', "rm"]


class DisplaySession:
    """A display that is already there. Its programs run as the user, with the user's files."""

    private = sandboxed = False
    bus: str | None = None  # the address of a private desktop's bus

    def __init__(self, display: str) -> None:
        self.display = display
        self.home = Path.home()
        self.authority = os.environ.get("XAUTHORITY")
        users = {name: text for name, text in os.environ.items() if not name.startswith("HARNESS_")}
        self._environment = users | {"DISPLAY": display}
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

    def with_bus(self, argv: Sequence[str]) -> list[str]:
        """A command line that finds the accessibility bus without asking the X server.

        Other programs must ask: Qt 5 publishes no tree if this variable is set.
        """
        return ["env", f"AT_SPI_BUS_ADDRESS={self.bus}", *argv] if self.bus else [*argv]

    def stop(self, process: processes.Process) -> None:
        self._started.remove(process)
        self._stop([process])

    def running(self) -> int:
        return sum(process.poll() is None for process in self._started)

    def exceeded(self, measure: bool = False) -> str | None:
        """The limit that its programs have passed, by the last measurement or a new one."""
        return None

    def programs_are_to_blame(self) -> bool:
        """Whether only the agent's programs can have broken the display or the bus."""
        return False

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

    def __init__(self, settings: DisplaySettings, files: Files) -> None:
        # In its own network an X server can't tell which numbers are taken, so chance decides.
        number = 1000 + secrets.randbelow(10**9)
        super().__init__(f":{number}")
        self.sandboxed = is_sandboxed()
        self._settings, self._policy = settings, program_policy(settings)
        self._monitor: QuotaMonitor | None = None
        self._sandboxes: dict[processes.Process, sandbox.Sandbox] = {}
        self._servers: list[processes.Process] = []  # of the display and the bus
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
            if quota := self._policy.quota:
                self._monitor = QuotaMonitor(
                    lambda: [box.pid for box in list(self._sandboxes.values())],
                    Policy(writable=[folder]),
                    quota,
                    self._kill_all,
                )
        except BaseException:
            self.close()
            raise

    def start(self, argv: Sequence[str], **popen: Any) -> processes.Process:
        for ended in [each for each in self._sandboxes if each.poll() is not None]:
            self._sandboxes.pop(ended).stop()
        return self._start_confined(argv, self._policy, **popen)

    def exceeded(self, measure: bool = False) -> str | None:
        if self._monitor and measure:
            self._monitor.measure()
        return self._monitor.exceeded if self._monitor else None

    def programs_are_to_blame(self) -> bool:
        # Programs can make a server quit or crash, but SIGKILL can only come from outside.
        for server in self._servers:
            with contextlib.suppress(subprocess.TimeoutExpired):
                if server.wait(_EXIT_SECONDS) in (-signal.SIGKILL, 128 + signal.SIGKILL):
                    return False
        return True

    def output_tail(self) -> str:
        words = " ".join(processes.log_tail(self._folder / "log", lines=3, limit=600).split())
        return f"; its last output: {words}" if words else ""

    def close(self) -> None:
        if self._monitor:
            self._monitor.close()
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

    def _kill_all(self) -> None:
        for box in list(self._sandboxes.values()):
            with contextlib.suppress(OSError):  # the worker's thread has just stopped it
                box.kill()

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
        self.bus = f"unix:path={self._inside('run')}/bus"
        self._environment = {
            "PATH": PATH,
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            **self._policy.variables,
            "HOME": self._inside("home"),
            "XDG_RUNTIME_DIR": self._inside("run"),
            "DISPLAY": self.display,
            "XAUTHORITY": f"{self._inside('ours')}/cookie",
            "DBUS_SESSION_BUS_ADDRESS": self.bus,
            "ACCESSIBILITY_ENABLED": "1",
            "QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1",
            "GNOME_ACCESSIBILITY": "1",  # for Firefox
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
        self._servers = self._start_together({"Xvfb": server})
        if settings.layout != "us" and self.start(["setxkbmap", settings.layout]).wait():
            raise ConfigError(f"there is no keyboard layout {settings.layout!r}")
        # It rereads its compose table for each keycode that typing remaps. A full one takes 40 ms.
        manager = ["env", f"XCOMPOSEFILE={ours}/compose", "openbox", "--sm-disable"]
        manager += ["--config-file", f"{ours}/openbox.xml", "--startup", "echo"]
        bus = ["dbus-daemon", f"--config-file={ours}/bus.xml", "--nofork", "--print-address"]
        _, daemon = self._start_together({"openbox": manager, "dbus-daemon": self.with_bus(bus)})
        self._servers.append(daemon)

    def _start_together(self, servers: Mapping[str, Sequence[str]]) -> list[processes.Process]:
        """Starts servers, by name, and then waits for the line that each prints once ready."""
        offline = replace(self._policy, network=False, hosts=())
        started = {}
        with contextlib.ExitStack() as pipes:
            for name, argv in servers.items():
                policy = replace(offline, writable=[_SOCKETS]) if name == "Xvfb" else offline
                process = self._start_confined(argv, policy, stdout=subprocess.PIPE)
                assert process.stdout
                started[process] = name, pipes.enter_context(process.stdout)
            for name, pipe in started.values():
                with contextlib.suppress(TimeoutError):
                    if processes.read_ready(pipe.fileno(), START_SECONDS):
                        continue
                raise RuntimeError(f"{name} did not start{self.output_tail()}")
        return list(started)

    def _start_confined(self, argv: Sequence[str], base: Policy, **popen: Any) -> processes.Process:
        """Adds this desktop's own files to a policy. The X server's has its socket's folder."""
        popen = {"stdout": self._log, "stderr": self._log} | popen
        if not self.sandboxed:
            return super().start(argv, **popen)
        folder = self._folder
        shown = [*base.readable, *([] if base.writable else [self._socket])]
        policy = replace(
            base,
            readable={str(path): path for path in shown}
            | {self._inside("ours"): folder / "ours"}
            | {f"/etc/{name}": folder / "ours" / name for name in ("passwd", "group")},
            writable={str(path): path for path in base.writable}
            | {self._inside(part): folder / part for part in ("home", "run")},
            quota=None,  # one monitor measures all of its sandboxes together
            variables=self._environment,
            cwd=popen.pop("cwd", self._inside("home")),
            uid=_UID,
        )
        box = sandbox.Sandbox(argv, policy, **{"stdin": subprocess.DEVNULL} | popen)
        self._sandboxes[box.process] = box
        self._started.append(box.process)
        return box.process


def _cookie(number: int) -> bytes:
    """An Xauthority file with one new key."""
    local = 256
    fields = socket.gethostname(), str(number), "MIT-MAGIC-COOKIE-1"
    parts = [*map(str.encode, fields), secrets.token_bytes(16)]
    return struct.pack(">H", local) + b"".join(struct.pack(">H", len(p)) + p for p in parts)
