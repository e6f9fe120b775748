"""Child processes that never outlive their owner, however either of them ends.

Parent links alone lose a program whose parent has died, and process groups lose one that made its
own session. So each child also carries a mark in its environment, which its programs inherit. A
watchdog, one sleeping shell, waits for the owner's end and then sweeps up all that bears its mark.

The watchdog runs this file as a script: it may import the standard library alone.
"""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

_LINEAGE = "HARNESS_LINEAGE"
_WATCHDOG = 'exec 3<&0; (read -r session; read -r _; exec "$@" $session) <&3 &'
_PR_SET_CHILD_SUBREAPER = 36
_GRACE_SECONDS = 3.0
_POLL_SECONDS = 0.005


class _Process(NamedTuple):
    pid: int
    parent: int
    session: int
    started: int  # With the pid, this names a process even where pids are reused.


class _Owner:
    """This process as the owner of others."""

    def __init__(self) -> None:
        self.mark = os.urandom(8).hex()
        self.numbers = itertools.count()
        self.marks = weakref.WeakKeyDictionary[subprocess.Popen[bytes], str]()
        self.lock = threading.Lock()
        self.lifeline: int | None = None

    def start_watchdog(self) -> int:
        """Gives the pipe whose closing wakes the watchdog, which is no child of this process."""
        with self.lock:
            if self.lifeline is None:
                watched, self.lifeline = os.pipe()
                sweep = [sys.executable, "-I", "-S", __file__, self.mark]
                subprocess.run(
                    ["/bin/sh", "-c", _WATCHDOG, "watchdog", *sweep],
                    stdin=watched,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
                os.close(watched)
            return self.lifeline


_owner = _Owner()


def _disown() -> None:
    """A fork owns nothing yet, and must not keep its parent's watchdog waiting."""
    global _owner
    if _owner.lifeline is not None:
        os.close(_owner.lifeline)
    _owner = _Owner()


os.register_at_fork(after_in_child=_disown)


def spawn(argv: Sequence[str | os.PathLike[str]], **popen_kwargs: Any) -> subprocess.Popen[bytes]:
    """Starts a program in a session of its own. It and all that it starts end with this process."""
    _owner.start_watchdog()
    mark = f"{_owner.mark}.{next(_owner.numbers)}."
    env = popen_kwargs.pop("env", None)
    env = {**(os.environ if env is None else env), _LINEAGE: _lineage(mark)}
    process = subprocess.Popen(argv, env=env, start_new_session=True, **popen_kwargs)
    _owner.marks[process] = mark
    return process


def run(argv: Sequence[str | os.PathLike[str]], **options: Any) -> subprocess.CompletedProcess[Any]:
    """`subprocess.run` for a trusted tool, which keeps the terminal but ends with this process."""
    _owner.start_watchdog()
    env = options.pop("env", None)
    env = {**(os.environ if env is None else env), _LINEAGE: _lineage(_owner.mark)}
    return subprocess.run(argv, env=env, **options)


def stop(process: subprocess.Popen[bytes], grace: float = _GRACE_SECONDS) -> None:
    """Asks a spawned program to end, then after `grace` seconds kills it and all that it started.

    Call it also for a program that has ended, as that may have left others behind.
    """
    stop_all([process], grace)


def stop_all(programs: Collection[subprocess.Popen[bytes]], grace: float = _GRACE_SECONDS) -> None:
    """`stop` for many at the cost of one."""
    marks = {each: mark for each in programs if (mark := _owner.marks.pop(each, None))}
    running = [each for each in programs if each.poll() is None]
    known = _family(marks.values(), [each.pid for each in running])
    for each in running:
        each.terminate()
    deadline = time.monotonic() + grace
    while any(each.poll() is None for each in running) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    for each in running:
        each.kill()
    for each in running:
        each.wait()
    # A pid is not reused while a session bears it. If it is taken, that session is a stranger's.
    sessions = {each.pid for each in programs if not Path(f"/proc/{each.pid}").exists()}
    if crashed := [each for each in marks if each not in running and each.returncode < 0]:
        # Nobody has asked their programs to clean up, as a container's keeper must.
        _sweep([marks[each] for each in crashed], sessions & {each.pid for each in crashed})
    _kill_family(marks.values(), sessions, known)


def adopt_orphans() -> None:
    """Makes this process answer for all that it starts from now on, by whatever means.

    Orphans become its children, where `kill_descendants` finds them. Should it be killed before it
    can call that, its watchdog does the work.
    """
    import ctypes

    if _owner.mark in os.environ.get(_LINEAGE, ""):
        return
    os.write(_owner.start_watchdog(), b"%d\n" % os.getpid())
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.environ[_LINEAGE] = _lineage(_owner.mark)


def kill_descendants() -> None:
    """Kills and reaps every process below this one. Where there is none, it costs one call."""
    with contextlib.suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
        _kill_family([_owner.mark], [os.getpid()], ())
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def log_tail(path: str | os.PathLike[str], lines: int = 20, limit: int = 4000) -> str:
    """Gives a log's last lines, at most `limit` bytes of them, or nothing if it can't be read."""
    try:
        with Path(path).open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - limit))
            text = log.read(limit).decode(errors="replace")
    except OSError:
        return ""
    return "\n".join(text.strip().splitlines()[-lines:])


def describe_exit(returncode: int) -> str:
    """Words for how a process ended, such as "was killed by signal 6 (Aborted)"."""
    if returncode >= 0:
        return f"exited with status {returncode}"
    return f"was killed by signal {-returncode} ({signal.strsignal(-returncode)})"


def _lineage(mark: str) -> str:
    return f"{os.environ.get(_LINEAGE, '')} {mark}".lstrip()


def _read(pid: int, name: str) -> bytes:
    try:
        descriptor = os.open(f"/proc/{pid}/{name}", os.O_RDONLY)
        try:
            return os.read(descriptor, 4096 if name == "stat" else 1 << 20)
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def _living() -> Iterator[_Process]:
    with contextlib.suppress(FileNotFoundError), os.scandir("/proc") as entries:
        for pid in (int(entry.name) for entry in entries if entry.name.isdigit()):
            fields = _read(pid, "stat").rpartition(b")")[2].split()
            # A process whose first thread has ended shows as a zombie while its others run on.
            if fields and (fields[0] != b"Z" or int(fields[17]) > 1):
                yield _Process(pid, int(fields[1]), int(fields[3]), int(fields[19]))


def _family(
    marks: Collection[str], roots: Collection[int], known: Collection[_Process] = ()
) -> set[_Process]:
    """Finds `roots`, `known` and the marked, with their descendants and their sessions' members."""
    identities = {(process.pid, process.started) for process in known}
    below: dict[int, list[_Process]] = {}
    pending = []
    for process in _living():
        if process.pid == os.getpid():
            continue
        below.setdefault(process.parent, []).append(process)
        below.setdefault(process.session, []).append(process)
        if (process.pid, process.started) in identities or _bears(process.pid, marks):
            pending.append(process)
    for root in roots:
        pending += below.pop(root, ())
    family = set()
    while pending:
        family.add(process := pending.pop())
        pending += below.pop(process.pid, ())
    return family


def _bears(pid: int, marks: Collection[str]) -> bool:
    variables = _read(pid, "environ")
    return _LINEAGE.encode() in variables and any(mark.encode() in variables for mark in marks)


def _signal(family: Collection[_Process], number: int) -> None:
    for process in family:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(process.pid, number)


def _kill_family(
    marks: Collection[str], roots: Collection[int], known: Collection[_Process]
) -> None:
    # The deadline is for a process that no signal moves: another user's, or one stuck in a driver.
    deadline = time.monotonic() + _GRACE_SECONDS
    killed = set(known)
    while (family := _family(marks, roots, killed)) and time.monotonic() < deadline:
        _signal(family, signal.SIGKILL)
        killed |= family
        time.sleep(_POLL_SECONDS)
    for process in killed:
        with contextlib.suppress(ChildProcessError):
            os.waitpid(process.pid, os.WNOHANG)


def _sweep(marks: Collection[str], roots: Collection[int]) -> None:
    """Asks all that a dead owner left to end, then kills it. This is the watchdog's work."""
    family = _family(marks, roots)
    _signal(family, signal.SIGTERM)
    deadline = time.monotonic() + _GRACE_SECONDS
    while family and time.monotonic() < deadline:
        time.sleep(10 * _POLL_SECONDS)
        family = _family(marks, roots, family)
    _kill_family(marks, roots, family)


if __name__ == "__main__":
    _sweep(sys.argv[1:2], [*map(int, sys.argv[2:])])
