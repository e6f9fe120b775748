"""The one way out of an episode's browser: a SOCKS5 proxy that connects to allowed origins alone.

The rule is held on connections, below all that a page can do, so redirects, frames, pop-ups,
workers and WebSockets need no code of their own.
"""

import asyncio
import ipaddress
import socket
import sys
import time
from asyncio import StreamReader, StreamWriter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from harness_rpc.addresses import SERVING_PORTS, join_address
from harness_rpc.isolation.network import NetworkNamespace
from harness_rpc.kinds import origin_allowed, origin_of

_NO_AUTHENTICATION = b"\x05\x00"
_CONNECT_BY_NAME = b"\x05\x01\x00\x03"
_GRANTED = b"\x05\x00\x00\x01" + bytes(6)
_TLS_HANDSHAKE = 0x16
_CHUNK = 1 << 18
_MAX_LOGGED = 100
_REFUSAL = (
    b"HTTP/1.1 %b\r\nContent-Type: text/plain; charset=utf-8\r\nCache-Control: no-store\r\n"
    b"X-Content-Type-Options: nosniff\r\nConnection: close\r\n\r\n%b"
)


class EgressProxy:
    """One episode's proxy. `notify` gets a message for each connection that fails or is blocked."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self.allowed: Sequence[str] = ()
        self.app_network: NetworkNamespace | None = None
        self._notify = notify
        self._connections: set[StreamWriter] = set()
        self._unanswered: set[StreamWriter] = set()
        self._logged: set[str] = set()
        self.traffic_at = 0.0
        self.never_reached = True  # until it has connected to a server

    async def open(self) -> str:
        """Gives the proxy's address."""
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        return f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def close(self) -> None:
        self.allowed = ()
        self._server.close()
        for connection in self._connections:
            connection.transport.abort()

    @property
    def awaits_answer(self) -> bool:
        """Whether the browser spoke last on any connection."""
        return bool(self._unanswered)

    async def _serve(self, reader: StreamReader, browser: StreamWriter) -> None:
        self._connections.add(browser)
        with closing(browser), suppress(OSError, EOFError, ValueError, asyncio.CancelledError):
            await self._tunnel(reader, browser)
        self._connections.discard(browser)
        self._unanswered.discard(browser)

    async def _tunnel(self, reader: StreamReader, browser: StreamWriter) -> None:
        # Another program could otherwise get to the app this way, or wait here for the episode.
        ends = browser.get_extra_info("peername"), browser.get_extra_info("sockname")
        if not self.allowed or (self.app_network and not self.app_network.admits(*ends)):
            return
        host, port = await _handshake(reader, browser)
        # SOCKS names no scheme, but the first byte tells it.
        if not (first := await reader.read(_CHUNK)):
            return
        scheme = "https" if first[0] == _TLS_HANDSHAKE else "http"
        url = f"{scheme}://{join_address(host, port)}"
        self._unanswered.add(browser)
        try:
            upstream, server = await self._connect(url, host, port)
        except OSError as error:
            refused = isinstance(error, PermissionError)
            verdict = "was blocked" if refused else "can't be reached"
            self._report(message := f"{origin_of(url) or 'an odd address'} {verdict}: {error}")
            if scheme == "http":
                status = b"403 Forbidden" if refused else b"502 Bad Gateway"
                browser.write(_REFUSAL % (status, message.encode()))
            return
        self.never_reached = False
        with closing(server):
            server.write(first)
            await asyncio.gather(
                self._pump(reader, server, lambda: self._unanswered.add(browser)),
                self._pump(upstream, browser, lambda: self._unanswered.discard(browser)),
            )

    def _report(self, message: str) -> None:
        """In the log too: a notice reaches the agent alone, and a page may not work without it."""
        self._notify(message)
        if message not in self._logged and len(self._logged) < _MAX_LOGGED:
            self._logged.add(message)
            print(message, file=sys.stderr)

    async def _connect(self, url: str, host: str, port: int) -> tuple[StreamReader, StreamWriter]:
        if not origin_allowed(url, self.allowed):
            raise PermissionError("it is not in allowed_origins")
        loop = asyncio.get_running_loop()
        # As in browsers, every name under localhost is this machine.
        name = "localhost" if host.endswith(".localhost") else host
        found = await loop.getaddrinfo(name, port, type=socket.SOCK_STREAM)
        addresses = [(family, str(address[0])) for family, *_, address in found]
        if port in SERVING_PORTS and any(_is_local(*address) for address in addresses):
            raise PermissionError("it is the worker's own port")
        # By number, so that a name can't give one address to the check and another to us.
        for family, address in addresses:
            if self.app_network and ipaddress.ip_address(address).is_loopback:
                with suppress(OSError):
                    return await _open_through(self.app_network.new_socket(family), address, port)
        for _, address in addresses:
            with suppress(OSError):
                return await asyncio.open_connection(address, port)
        raise ConnectionError("nothing answers there")

    async def _pump(
        self, source: StreamReader, sink: StreamWriter, note: Callable[[], None]
    ) -> None:
        with closing(sink), suppress(OSError):
            while data := await source.read(_CHUNK):
                self.traffic_at = time.monotonic()
                note()
                sink.write(data)
                await sink.drain()


async def _handshake(reader: StreamReader, writer: StreamWriter) -> tuple[str, int]:
    """RFC 1928, as far as Chromium speaks it: it sends even a numeric address as a name."""
    _, methods = await reader.readexactly(2)
    await reader.readexactly(methods)
    writer.write(_NO_AUTHENTICATION)
    request = await reader.readexactly(5)
    if request[:4] != _CONNECT_BY_NAME:
        raise ValueError("not a request to connect")
    target = await reader.readexactly(request[4] + 2)
    writer.write(_GRANTED)
    return target[:-2].decode("ascii"), int.from_bytes(target[-2:])


async def _open_through(
    unconnected: socket.socket, address: str, port: int
) -> tuple[StreamReader, StreamWriter]:
    try:
        unconnected.setblocking(False)
        await asyncio.get_running_loop().sock_connect(unconnected, (address, port))
    except BaseException:
        unconnected.close()
        raise
    return await asyncio.open_connection(sock=unconnected)


def _is_local(family: int, address: str) -> bool:
    try:
        with socket.socket(family) as probe:
            probe.bind((address, 0))
    except OSError:
        return False
    return True
