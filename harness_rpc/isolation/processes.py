"""Starts and stops child processes. None outlives this process: see `watchdog`."""

import os
import select
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from typing import Any

from harness_rpc.isolation.waiting import intervals
from harness_rpc.isolation.watchdog import WATCHDOG, tagged

Argv = Sequence[str | os.PathLike[str]]
Process = subprocess.Popen[bytes]

CAPTURE: dict[str, Any] = {"stdin": DEVNULL, "stdout": PIPE, "stderr": STDOUT}
"""The options of `spawn` for a child whose output goes to `stream_output`."""

_PR_SET_CHILD_SUBREAPER = 36
_GRACE_SECONDS = 3.0
_CHUNK_BYTES = 1 << 16

_tags = weakref.WeakKeyDictionary[Process, str]()


def spawn(argv: Argv, **options: Any) -> Process:
    """Starts a program in a session of its own. `options` are those of `subprocess.Popen`."""
    tag = WATCHDOG.new_tag()
    env = tagged(tag, options.pop("env", None))
    process = subprocess.Popen(argv, env=env, start_new_session=True, **options)
    _tags[process] = tag
    return process


def run(argv: Argv, **options: Any) -> subprocess.CompletedProcess[Any]:
    """`subprocess.run` for a trusted tool, which keeps the terminal but ends with this process."""
    with WATCHDOG.temporary_tag() as tag:
        return subprocess.run(argv, env=tagged(tag, options.pop("env", None)), **options)


def read_ready(pipe: int, seconds: float | None, stop: threading.Event | None = None) -> bytes:
    """Waits for the line by which a child says that it is ready. It is empty if the child ended.

    Raises:
        TimeoutError: after `seconds`.
    """
    line, poller = b"", select.poll()
    poller.register(pipe, select.POLLIN)
    for timeout in intervals(seconds, stop or threading.Event()):
        if poller.poll(1000 * timeout):
            line += (chunk := os.read(pipe, _CHUNK_BYTES))
            if not chunk or chunk.endswith(b"\n"):
                return line
    raise TimeoutError


def stream_output(
    child: Process,
    write: Callable[[bytes], object],
    seconds: float | None,
    cancel: threading.Event,
    finish: Callable[[], object],
) -> int | None:
    """Passes a child's standard output to `write` until it ends, then calls `finish` to stop it.

    Returns:
        Its exit status, or None if it ran past `seconds`.
    """
    assert child.stdout
    pipe, poller, is_open = child.stdout.fileno(), select.poll(), True
    poller.register(pipe, select.POLLIN)
    with child:
        try:
            for timeout in intervals(seconds, cancel):
                if is_open and poller.poll(1000 * timeout):
                    write(chunk := os.read(pipe, _CHUNK_BYTES))
                    is_open = bool(chunk)
                with suppress(subprocess.TimeoutExpired):
                    return child.wait(0 if is_open else timeout)
            return None
        finally:
            finish()
            os.set_blocking(pipe, False)
            with suppress(BlockingIOError):
                write(os.read(pipe, 16 * _CHUNK_BYTES))


def follow(
    argv: Argv,
    write: Callable[[bytes], object],
    seconds: float | None,
    cancel: threading.Event,
    grace: float = 0,
    **options: Any,
) -> int | None:
    """`spawn`, `stream_output` and `stop` in one call."""
    child = spawn(argv, **CAPTURE | options)
    return stream_output(child, write, seconds, cancel, lambda: stop(child, grace))


def stop(process: Process, grace: float = _GRACE_SECONDS) -> None:
    """Asks a spawned program to end, then after `grace` seconds kills it and all that it started.

    Call it also for a program that has ended, as that may have left others behind.
    """
    stop_all([process], grace)


def stop_all(programs: Collection[Process], grace: float = _GRACE_SECONDS) -> None:
    """`stop` for many at the cost of one."""
    from harness_rpc.isolation import process_tree  # psutil would slow every worker's start

    tags = {each: tag for each in programs if (tag := _tags.pop(each, None))}
    running = [each for each in programs if each.poll() is None]
    known = process_tree.find(tags.values(), [each.pid for each in running]) if running else ()
    for each in running:
        each.terminate()
    deadline = time.monotonic() + grace
    while any(each.poll() is None for each in running) and time.monotonic() < deadline:
        time.sleep(0.005)
    for each in running:
        each.kill()
        each.wait()
    # A pid is not reused while a session has it as its id, so one that is in use is not ours.
    sessions = {each.pid for each in programs if not Path(f"/proc/{each.pid}").exists()}
    if crashed := [each for each in tags if each not in running and each.returncode < 0]:
        # These could not ask their own children to clean up.
        pids = {each.pid for each in crashed}
        process_tree.terminate([tags[each] for each in crashed], sessions & pids)
    process_tree.kill(tags.values(), sessions, known)


def adopt_orphans() -> None:
    """Makes all that this process starts from now on, by whatever means, end with it.

    Orphans become its children, where `kill_descendants` finds them.
    """
    import ctypes

    WATCHDOG.watch_everything()
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_descendants() -> None:
    """Kills and reaps every process below this one. Where there is none, it costs one call."""
    with suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
        from harness_rpc.isolation import process_tree

        process_tree.kill((), [os.getpid()], ())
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
