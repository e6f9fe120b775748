"""Runs a function in a fork of this process, in a sandbox if there is a policy.

That costs a few milliseconds, where a new Python would cost hundreds. The calling process must have
one thread, and must have called `processes.adopt_orphans`.
"""

import os
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import NoReturn

from harness_rpc.errors import LaunchError
from harness_rpc.isolation import namespaces, processes
from harness_rpc.isolation.policy import Policy
from harness_rpc.isolation.sandbox import Sandbox, failure


def run_in_fork(work: Callable[[], NoReturn], policy: Policy | None) -> int:
    """Returns the fork's exit status, once it and all that it started have ended.

    Raises:
        LaunchError: if the sandbox can't be made.
    """
    with _empty_sandbox(policy) if policy else nullcontext() as sandbox:
        failure_fd, write_fd = os.pipe()
        if (pid := os.fork()) == 0:
            os.close(failure_fd)
            if sandbox:
                _enter(sandbox, write_fd)
            os.close(write_fd)
            os.setsid()
            work()
        os.close(write_fd)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    processes.kill_descendants()
    with os.fdopen(failure_fd) as pipe:
        if cause := pipe.read():
            raise LaunchError(f"can't enter the sandbox: {cause}")
    return status


@contextmanager
def _empty_sandbox(policy: Policy) -> Iterator[Sandbox]:
    """One in which only `cat` runs. Its echo shows that every mount is in place."""
    pipes = processes.CAPTURE | {"stdin": subprocess.PIPE, "bufsize": 0}
    sandbox = Sandbox(["cat"], replace(policy, variables={}), **pipes)
    with sandbox.process as cat:
        assert cat.stdin and cat.stdout
        try:
            with suppress(BrokenPipeError):
                cat.stdin.write(b"\n")
            if (said := processes.read_ready(cat.stdout.fileno(), None)) != b"\n":
                raise failure(said)
            yield sandbox
        finally:
            sandbox.kill()
            # An orphan of the sandbox may now be our child, and must be reaped for it to end.
            while (ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)) and (
                ended.si_pid != cat.pid
            ):
                os.waitpid(ended.si_pid, 0)
            sandbox.stop()


def _enter(sandbox: Sandbox, failure_fd: int) -> None:
    """Returns in a second fork, as only children join a PID namespace. The first exits like it."""
    status = 1
    try:
        namespaces.join(sandbox.pid, ["mnt", "pid", "ipc", "uts"])
        namespaces.drop_capabilities()
        if (pid := os.fork()) == 0:
            return
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    except OSError as error:
        os.write(failure_fd, str(error).encode())
    if status < 0:
        with suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)
