"""Follows a program to its end, from plain code or from a coroutine."""

import asyncio
import contextlib
import contextvars
import os
import select
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from harness_rpc.isolation import processes
from harness_rpc.runner.waiting import intervals

T = TypeVar("T")

_CHUNK_BYTES = 1 << 16


def follow(
    argv: Sequence[str],
    write: Callable[[bytes], object],
    seconds: float | None,
    stop: threading.Event,
    grace: float = 0,
    **popen: Any,
) -> int | None:
    """Passes a program's output to `write`, and gives its status, or None if it ran too long.

    However this ends, all that the program started is gone. It gets `grace` seconds to leave.
    """
    popen = {"stdin": subprocess.DEVNULL, **popen}
    with processes.spawn(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **popen) as child:
        assert child.stdout
        pipe, status = child.stdout.fileno(), None
        try:
            poller = select.poll()
            poller.register(pipe, select.POLLIN)
            flowing = True
            for timeout in intervals(seconds, stop):
                if flowing and poller.poll(1000 * timeout):
                    write(chunk := os.read(pipe, _CHUNK_BYTES))
                    flowing = bool(chunk)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    status = child.wait(0 if flowing else timeout)
                    break
        finally:
            processes.stop(child, grace)
            os.set_blocking(pipe, False)
            with contextlib.suppress(BlockingIOError):
                write(os.read(pipe, 16 * _CHUNK_BYTES))
    return status


async def in_thread(work: Callable[[threading.Event], T]) -> T:
    """Runs blocking work. When cancelled, it sets the work's event and waits for it to stop."""
    # A thread of its own: the loop's few would make the next agent wait for an earlier one.
    stop, thread = threading.Event(), ThreadPoolExecutor(1)
    running = asyncio.wrap_future(thread.submit(contextvars.copy_context().run, work, stop))
    thread.shutdown(wait=False)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        stop.set()
        await asyncio.gather(running, return_exceptions=True)
        raise
