"""Where programs run: on a private desktop, or on a display that is already there."""

import contextlib
import os
import re
import secrets
import select
import shutil
import socket
import struct
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness_rpc import ConfigError
from harness_rpc.isolation import processes, sandbox

from .hiding import secret_paths
from .settings import Settings

HERE = Path(__file__).resolve().parent
START_SECONDS = 30
PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/games:/usr/games"
_SOCKETS = Path("/tmp/.X11-unix")
_UID = 1000
_FIRST_PROCESS = re.compile(rb"^NSpid:\t.*\t1$", re.MULTILINE)
# It wakes when the pipe closes, so also after the worker was killed.
_JANITOR = """trap '' TERM; read -r _
rm -rf -- "$@" || { sleep 1; chmod -R u+rwX -- "$1"; rm -rf -- "$@"; }"""


class Session:
    """A display that is already there. Its programs run as the user, with the user's files."""

    private = sandboxed = False
    _grace = 1

    def __init__(self, display: str) -> None:
        self.display = display
        self.home = Path.home()
        self.authority = os.environ.get("XAUTHORITY")
        self._environment = {**os.environ, "DISPLAY": display}
        if display != os.environ.get("DISPLAY"):
            # These lead to the programs of another screen.
            self._environment.pop("AT_SPI_BUS_ADDRESS", None)
            self._environment["DBUS_SESSION_BUS_ADDRESS"] = "disabled:"
        self._started: list[subprocess.Popen[bytes]] = []

    def start(self, argv: Sequence[str], **popen: Any) -> subprocess.Popen[bytes]:
        """Runs a program on this display until `stop` or `close`."""
        return self._spawn(argv, **{"cwd": self.home} | popen)

    def stop(self, process: subprocess.Popen[bytes]) -> None:
        self._started.remove(process)
        processes.stop(process, self._grace)

    def running(self) -> int:
        return sum(process.poll() is None for process in self._started)

    def last_words(self) -> str:
        """What its programs printed last, as the end of a sentence."""
        return ""

    def close(self) -> None:
        processes.stop_all(self._started, self._grace)
        self._started.clear()

    def _spawn(self, argv: Sequence[str], **popen: Any) -> subprocess.Popen[bytes]:
        popen = {"stdin": subprocess.DEVNULL} | popen
        self._started.append(processes.spawn(argv, env=self._environment, **popen))
        return self._started[-1]


class PrivateSession(Session):
    """An X server, a bus and a window manager of its own, and a new home folder.

    Each has a sandbox with its own network, so it has no abstract socket that others could reach,
    and its own processes, so a terminal can't stop the server.
    """

    private = True
    _grace = 0

    def __init__(self, settings: Settings, files: Mapping[str, str]) -> None:
        # In its own network an X server can't tell which numbers are taken, so chance decides.
        number = 1000 + secrets.randbelow(10**9)
        super().__init__(f":{number}")
        self.sandboxed = sandbox.problem() is None
        self._settings, self._secrets = settings, secret_paths(settings.readable)
        self._socket = _SOCKETS / f"X{number}"
        self._folder = folder = Path(tempfile.mkdtemp(prefix="harness-desktop-"))
        self._janitor = processes.spawn(
            ["/bin/sh", "-c", _JANITOR, "janitor", folder, self._socket], stdin=subprocess.PIPE
        )
        self._log = (folder / "log").open("ab")
        self.home, self.authority = folder / "home", str(folder / "ours/cookie")
        try:
            self._furnish(number)
            write_files(self.home, {**settings.files, **files})
            self._start_servers()
        except BaseException:
            self.close()
            raise

    def start(self, argv: Sequence[str], **popen: Any) -> subprocess.Popen[bytes]:
        self._reap()
        return self._confine(argv, [self._socket], [], self._settings.network, **popen)

    def last_words(self) -> str:
        words = " ".join(processes.log_tail(self._folder / "log", lines=3, limit=600).split())
        return f"; its last output: {words}" if words else ""

    def close(self) -> None:
        super().close()
        self._log.close()
        self._janitor.communicate()
        self._reap()

    def _reap(self) -> None:
        """The first process of a sandbox outlives bubblewrap, and so falls to the worker."""
        self.running()  # which reaps our own children
        with contextlib.suppress(OSError):
            while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                if not _FIRST_PROCESS.search(Path(f"/proc/{ended.si_pid}/status").read_bytes()):
                    break  # its status is another's to read
                os.waitpid(ended.si_pid, 0)

    def _inside(self, part: str) -> str:
        """The name under which programs know a part of this session's folder."""
        names = {"home": "/home/user", "run": f"/run/user/{_UID}", "ours": "/run/desktop"}
        return names[part] if self.sandboxed else str(self._folder / part)

    def _furnish(self, number: int) -> None:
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
        self._await(self._confine(server, [], [_SOCKETS], False, stdout=subprocess.PIPE), "Xvfb")
        bus = ["dbus-daemon", f"--config-file={ours}/bus.xml", "--nofork", "--print-address"]
        self._await(self.start(bus, stdout=subprocess.PIPE), "dbus-daemon")
        if settings.layout != "us" and self.start(["setxkbmap", settings.layout]).wait():
            raise ConfigError(f"there is no keyboard layout {settings.layout!r}")
        # It reads its compose table anew for each key that typing borrows. A full one takes 40 ms.
        manager = ["env", f"XCOMPOSEFILE={ours}/compose", "openbox", "--sm-disable"]
        manager += ["--config-file", f"{ours}/openbox.xml"]
        self._await(self.start([*manager, "--startup", "echo"], stdout=subprocess.PIPE), "openbox")

    def _await(self, process: subprocess.Popen[bytes], name: str) -> None:
        """Each server prints a line once it is ready."""
        assert process.stdout
        with process.stdout as line:
            if not (select.select([line], [], [], START_SECONDS)[0] and line.readline()):
                raise RuntimeError(f"{name} did not start{self.last_words()}")

    def _confine(
        self,
        argv: Sequence[str],
        readable: list[Path],
        writable: list[Path],
        network: bool,
        **popen: Any,
    ) -> subprocess.Popen[bytes]:
        popen = {"stdout": self._log, "stderr": self._log} | popen
        if not self.sandboxed:
            return super().start(argv, **popen)
        folder = self._folder
        given = [Path(path).absolute() for path in self._settings.readable]
        shown = [*sandbox.SYSTEM, "/opt", "/var/cache/fontconfig", HERE / "reader", *given]
        line = sandbox.command(
            argv,
            readable={str(path): path for path in (*shown, *readable)}
            | {self._inside("ours"): folder / "ours"}
            | {f"/etc/{name}": folder / "ours" / name for name in ("passwd", "group")},
            writable={str(path): path for path in writable}
            | {self._inside(part): folder / part for part in ("home", "run")},
            hidden=self._secrets,
            network=network,
            cwd=popen.pop("cwd", self._inside("home")),
            uid=_UID,
        )
        return self._spawn(line, **popen)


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
