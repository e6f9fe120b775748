"""The two transports under asyncio."""

import asyncio
import math
from collections.abc import Callable
from time import monotonic

from harness_rpc.client.grpc_transport import GrpcTransport
from harness_rpc.client.lane_transport import LaneTransport
from harness_rpc.client.waiting import Waiter

# Waking the loop costs more than a small tick. So after a wait this short, the next one polls for
# as long, and lets other tasks run between its slices.
_POLL_SECONDS, _SLICE_SECONDS = 300e-6, 20e-6


class AsyncWaiter(Waiter):
    """Waits for one socket through the event loop."""

    _stop_waiting: Callable[[], None] | None = None
    _closed = False
    _last_wait = 0.0

    async def wait(self, seconds: float, writing: bool = False) -> bool:
        started = monotonic()
        try:
            while not writing and max(self._last_wait, monotonic() - started) < _POLL_SECONDS:
                await asyncio.sleep(0)
                if self._closed or (ready := self.poller.spin_for(_SLICE_SECONDS)):
                    return True
                if ready is None:
                    break
            return self._closed or await self._sleep(seconds, writing)
        finally:
            self._last_wait = monotonic() - started

    async def _sleep(self, seconds: float, writing: bool) -> bool:
        loop = asyncio.get_running_loop()
        ready: asyncio.Future[bool] = loop.create_future()

        def stop_waiting(result: bool = True) -> None:
            if self._stop_waiting is stop_waiting:
                self._stop_waiting = None
                if not loop.is_closed():
                    (loop.remove_writer if writing else loop.remove_reader)(self.fd)
                    if not ready.done():
                        ready.set_result(result)

        (loop.add_writer if writing else loop.add_reader)(self.fd, stop_waiting)
        self._stop_waiting = stop_waiting
        timer = None if seconds == math.inf else loop.call_later(seconds, stop_waiting, False)
        try:
            return await ready
        finally:
            stop_waiting()
            if timer:
                timer.cancel()

    def close(self) -> None:
        """Unregisters the socket: the loop would confuse it with the next to get its fd."""
        self._closed = True
        if self._stop_waiting:
            self._stop_waiting()


class AsyncLaneTransport(LaneTransport):
    """The local lane, waiting through the event loop."""

    spins = False
    waiter_type = AsyncWaiter


def async_grpc_transport(address: str) -> GrpcTransport:
    return GrpcTransport(address, AsyncWaiter, asyncio.to_thread)
