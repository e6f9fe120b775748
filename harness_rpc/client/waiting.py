"""How the blocking client waits for a socket. `async_transports` has the asyncio twin."""

from harness_rpc._lane import Poller


class Waiter:
    """Waits for one socket on the calling thread. Its coroutine never suspends."""

    def __init__(self, fd: int) -> None:
        self.fd, self.poller = fd, Poller()
        self.poller.watch(fd)

    async def wait(self, seconds: float, writing: bool = False) -> bool:
        """Returns whether the socket can be read or, with `writing`, written. May return early."""
        poller = self.poller
        if writing:
            poller = Poller()
            poller.watch(self.fd, writing)
        return bool(poller.wait(seconds))

    def close(self) -> None:
        """Call this before closing the socket."""
