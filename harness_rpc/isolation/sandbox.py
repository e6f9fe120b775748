"""Runs a program under bubblewrap, where it sees only the paths that it is given.

It gets its own processes, shared memory, /dev, /tmp and /run, and no capabilities. Start the
command with `processes.spawn`, so that it ends with its owner. The caller picks the environment.
"""

import contextlib
import functools
import json
import os
import shutil
import signal
import stat
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from harness_rpc.errors import ConfigError

StrPath = str | os.PathLike[str]

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc")
"""What installed programs need to read."""

_NAMESPACES = ("--unshare-all", "--unshare-user", "--new-session", "--cap-drop", "ALL")
_GPU_DEVICES = ("nvidia*", "dri", "kfd", "dxg", "accel")
_NS_GET_USERNS = 0xB701
_PR_CAPBSET_DROP, _PR_SET_NO_NEW_PRIVS = 24, 38
_CAPABILITY_VERSION = 0x20080522


@functools.cache
def problem() -> str | None:
    """Why bubblewrap can't be used here, with the remedy, or None if it works."""
    if shutil.which("bwrap") is None:
        return "bubblewrap is not installed: run sudo apt-get install bubblewrap"
    tried = subprocess.run(command(["/bin/sh", "-c", ":"]), capture_output=True, text=True)
    if tried.returncode == 0:
        return None
    cause = " ".join(tried.stderr.split()) or f"status {tried.returncode}"
    return f"bubblewrap fails here ({cause}): allow unprivileged user namespaces"


def command(
    argv: Sequence[StrPath],
    *,
    readable: Iterable[StrPath] | Mapping[str, StrPath] = SYSTEM,
    writable: Iterable[StrPath] | Mapping[str, StrPath] = (),
    hidden: Iterable[StrPath] = (),
    network: bool = False,
    cwd: StrPath = "/",
    uid: int | None = None,
    gpus: bool = False,
    read_only_covers: bool = False,
) -> list[str]:
    """The command line that runs `argv` in a sandbox.

    A path appears under its own name, or in a mapping under its key. The longest path decides: a
    readable folder may hold a hidden one, and that a writable one. Where one path is given twice,
    hidden beats writable, which beats readable. A readable or hidden path need not exist.

    A Unix socket can be used wherever it can be seen, and with `network` so can the host's
    loopback and abstract sockets. `uid` is only what the program takes itself for. A hidden
    file or folder is an empty one, where what is written is thrown away. With `read_only_covers`
    a write to such a folder fails.
    """
    shown = _by_name(readable)
    if network:
        # It is often a link into /run.
        shown |= _by_name([os.path.realpath("/etc/resolv.conf")])
    changeable = _by_name(writable)
    mounts = {name: ["--ro-bind-try", source] for name, source in shown.items()}
    mounts |= {Path("/dev"): ["--dev"], Path("/proc"): ["--proc"]}
    # Root could change the kernel's settings with no capability at all.
    mounts |= {Path(name): ["--ro-bind-try", name] for name in ("/proc/sys", "/proc/sysrq-trigger")}
    for pattern in _GPU_DEVICES if gpus else ():
        mounts |= {device: ["--dev-bind", str(device)] for device in Path("/dev").glob(pattern)}
    for scratch in scratch_folders():
        mounts.setdefault(scratch, ["--tmpfs"])
    covers = []
    mounts |= {name: ["--bind", source] for name, source in changeable.items()}
    for secret in (Path(path).resolve() for path in hidden if os.path.exists(path)):  # noqa: PTH110
        # A library that looks for a login takes an empty file for none, but fails on a locked one.
        cover = ["--tmpfs"] if secret.is_dir() else ["--dev-bind", os.devnull]
        # One folder may show in several places, as /lib does where it is a link to /usr/lib.
        for name, source in (shown | changeable).items():
            if secret.is_relative_to(source):
                mounts[place := name / secret.relative_to(source)] = cover
                covers += [place] * (read_only_covers and secret.is_dir())
    mounts.setdefault(Path(cwd), ["--dir"])

    line = [shutil.which("bwrap") or "bwrap", *_NAMESPACES, *(["--share-net"] if network else [])]
    if uid is not None:
        line += ["--uid", str(uid), "--gid", str(uid)]
    for name in sorted(mounts):
        line += [*mounts[name], str(name)]
    for name in dict.fromkeys(covers):
        line += ["--remount-ro", str(name)]
    return [*line, "--chdir", os.fspath(cwd), "--", *(os.fspath(word) for word in argv)]


class Vacant:
    """A sandbox with no program of note, for a fork of this process to move into.

    That costs a few milliseconds, where a new Python would cost hundreds. `line` is the `command`
    for `cat`, with the network. It and all in it end with `close`, or with the thread that made it.
    """

    def __init__(self, line: Sequence[str]) -> None:
        bwrap, *arguments = line
        told, telling = os.pipe()
        with os.fdopen(told, "rb") as info:
            self._holder = holder = subprocess.Popen(
                [bwrap, "--die-with-parent", "--info-fd", str(telling), *arguments],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[telling],
            )
            os.close(telling)
            assert holder.stdin and holder.stdout
            self._pipes = (holder.stdin, holder.stdout)
            with contextlib.suppress(BrokenPipeError):
                holder.stdin.write(b"\0")
            # The echo shows that every mount is in place.
            if (said := holder.stdout.read(1)) != b"\0":
                said += holder.communicate()[0]
                cause = " ".join(said.decode(errors="replace").split())
                raise ConfigError(f"bubblewrap can't build the sandbox: {cause}")
            self._init: int = json.load(info)["child-pid"]
        self._end = os.pidfd_open(self._init)

    def enter(self) -> None:
        """Moves this fork in, at the root folder, and gives up the rights that moving in grants.

        Only the forks that it makes afterwards are among the sandbox's processes and blind to the
        others, so it must run no foreign code itself.
        """
        import ctypes
        import fcntl

        libc = ctypes.CDLL(None, use_errno=True)

        def must(result: int) -> None:
            if result:
                raise ConfigError(f"can't enter the sandbox: {os.strerror(ctypes.get_errno())}")

        for pipe in self._pipes:
            pipe.close()
        os.close(self._end)
        names = ("user", "mnt", "pid", "ipc", "uts")
        user, *spaces = (os.open(f"/proc/{self._init}/ns/{name}", os.O_RDONLY) for name in names)
        # For any user but root, bubblewrap nests its user namespace in the one that owns the rest.
        owner = fcntl.ioctl(spaces[0], _NS_GET_USERNS)
        nested = [] if os.path.sameopenfile(owner, user) else [user]
        for space in (owner, *spaces, *nested):
            must(libc.setns(space, 0))
        for space in (owner, user, *spaces):
            os.close(space)
        for capability in range(64):
            libc.prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0)  # fails past the kernel's last one
        must(libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
        must(libc.capset((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()))

    def close(self) -> None:
        """Returns once no process of the sandbox is left. Reaps any child that ends meanwhile."""
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(self._end, signal.SIGKILL)
        # An orphan of the sandbox may have fallen to us, and the sandbox can't end before it is
        # reaped.
        while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT):
            if ended.si_pid == self._holder.pid:
                break
            os.waitpid(ended.si_pid, 0)
        self._holder.wait()
        os.close(self._end)
        for pipe in self._pipes:
            pipe.close()


@functools.cache
def scratch_folders() -> frozenset[Path]:
    """The folders of which a sandbox has empty ones of its own."""
    return frozenset(Path(each).resolve() for each in ("/tmp", "/run", tempfile.gettempdir()))


@functools.cache
def system_secrets() -> tuple[Path, ...]:
    """What in /etc this user can read and not everyone. A sandbox could too, unless hidden."""
    return tuple(filter(_has_content, _private(Path("/etc"))))


def _has_content(path: Path) -> bool:
    """For this user. Each path that is hidden costs each sandbox a mount."""
    try:
        return (
            any(path.iterdir())
            if path.is_dir()
            else os.access(path, os.R_OK) and path.stat().st_size > 0
        )
    except OSError:
        return False


def _private(folder: Path) -> Iterator[Path]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            mode = stat.S_IROTH if entry.is_symlink() else entry.stat().st_mode
            if not mode & stat.S_IROTH:
                yield Path(entry)
            elif stat.S_ISDIR(mode):
                yield from _private(Path(entry))


def _by_name(paths: Iterable[StrPath] | Mapping[str, StrPath]) -> dict[Path, str]:
    if isinstance(paths, Mapping):
        return {Path(name): os.path.realpath(source) for name, source in paths.items()}
    named = {Path(path).absolute(): os.path.realpath(path) for path in paths}
    # Within another of them a link shows as a link, on which nothing can be mounted.
    return {
        name if named.keys().isdisjoint(name.parents) else Path(source): source
        for name, source in named.items()
    }
