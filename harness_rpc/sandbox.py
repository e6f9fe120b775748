"""Runs a program under bubblewrap, where it sees only the paths that it is given.

It gets its own processes, shared memory, /dev, /tmp and /run, and no capabilities. Start the
command with `processes.spawn`, so that it ends with its owner. The caller picks the environment.
"""

import functools
import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

StrPath = str | os.PathLike[str]

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc")
"""What installed programs need to read."""

_NAMESPACES = ("--unshare-all", "--unshare-user", "--new-session", "--cap-drop", "ALL")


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
) -> list[str]:
    """The command line that runs `argv` in a sandbox.

    A path appears under its own name, or in a mapping under its key. The longest path decides: a
    readable folder may hold a hidden one, and that a writable one. Where one path is given twice,
    hidden beats writable, which beats readable. A readable or hidden path need not exist.

    A Unix socket can be used wherever it can be seen, and with `network` so can the host's
    loopback and abstract sockets. `uid` is only what the program takes itself for.
    """
    shown = _by_name(readable)
    if network:
        # It is often a link into /run.
        shown |= _by_name([os.path.realpath("/etc/resolv.conf")])
    changeable = _by_name(writable)
    mounts = {name: ["--ro-bind-try", source] for name, source in shown.items()}
    mounts |= {Path("/dev"): ["--dev"], Path("/proc"): ["--proc"]}
    for scratch in ("/tmp", "/run", tempfile.gettempdir()):
        mounts.setdefault(Path(scratch).resolve(), ["--tmpfs"])
    mounts |= {name: ["--bind", source] for name, source in changeable.items()}
    for secret in (Path(path).resolve() for path in hidden if Path(path).exists()):
        cover = ["--tmpfs"] if secret.is_dir() else ["--ro-bind", os.devnull]
        # One folder may show in several places, as /lib does where it is a link to /usr/lib.
        for name, source in (shown | changeable).items():
            if secret.is_relative_to(source):
                mounts[name / secret.relative_to(source)] = cover

    line = [shutil.which("bwrap") or "bwrap", *_NAMESPACES, *(["--share-net"] if network else [])]
    if uid is not None:
        line += ["--uid", str(uid), "--gid", str(uid)]
    for name in sorted(mounts):
        line += [*mounts[name], str(name)]
    return [*line, "--chdir", os.fspath(cwd), "--", *map(os.fspath, argv)]


@functools.cache
def system_secrets() -> tuple[Path, ...]:
    """What in /etc is not for everyone. A sandbox that root starts could read it unless hidden."""
    return tuple(_private(Path("/etc")))


def _private(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        mode = path.lstat().st_mode
        if not mode & stat.S_IROTH:
            yield path
        elif stat.S_ISDIR(mode):
            yield from _private(path)


def _by_name(paths: Iterable[StrPath] | Mapping[str, StrPath]) -> dict[Path, str]:
    if isinstance(paths, Mapping):
        return {Path(name): os.path.realpath(source) for name, source in paths.items()}
    named = {Path(path).absolute(): os.path.realpath(path) for path in paths}
    # Within another of them a link shows as a link, on which nothing can be mounted.
    return {
        name if named.keys().isdisjoint(name.parents) else Path(source): source
        for name, source in named.items()
    }
