"""Runs blocking work from a coroutine."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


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
