"""The HTTP server of the HTTP API and the viewer: `http.server` with limits and origin checks.

cheroot and uvicorn take two to four times the CPU for a call, and idle connections can lock a
client out of either.
"""

import ipaddress
import socket
import socketserver
import ssl
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from harness_rpc.server.binding import cannot_listen

MAX_CONNECTIONS = 128
# The timeout for reading a body or writing a reply. Between calls there is none.
_STALL_SECONDS = 60
_LINGER_SECONDS = 2
_SHUTDOWN_POLL_SECONDS = 0.1


class HttpResponse(NamedTuple):
    status: HTTPStatus
    body: bytes
    headers: dict[str, str]


class HttpError(Exception):
    """A request is rejected with this status."""

    def __init__(self, status: HTTPStatus, text: str) -> None:
        self.status, self.text = status, text


class GuardedHttpServer(socketserver.ThreadingTCPServer):
    """Binds its port when it is made, and serves from `open` to `close`, a thread a connection."""

    allow_reuse_address = daemon_threads = True
    max_connections = request_queue_size = MAX_CONNECTIONS

    def __init__(
        self,
        host: str,
        port: int,
        handler: type["GuardedHandler"],
        names: Collection[str] = (),
        tls: ssl.SSLContext | None = None,
    ) -> None:
        """`host` is an IP address. `names` are the Host headers it accepts besides loopback's."""
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), handler)
        except (OSError, OverflowError):
            raise cannot_listen(host, port) from None
        self.host, self.port, self._tls = host, self.socket.getsockname()[1], tls
        # Off loopback any Host is accepted: we can't know our names, and a token is required.
        self._names = {"localhost", *names} if ipaddress.ip_address(host).is_loopback else None
        # Whether each connection is in a call. The one that has waited longest comes first.
        self._in_call: dict[socket.socket, bool] = {}
        self._lock = threading.Lock()

    def open(self) -> None:
        threading.Thread(
            target=self.serve_forever, args=(_SHUTDOWN_POLL_SECONDS,), daemon=True
        ).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        with self._lock:
            for connection in list(self._in_call):
                self._disconnect(connection)

    def accepts_host(self, host: str) -> bool:
        """Guards against DNS rebinding. The port is not checked, since a tunnel changes it."""
        if self._names is None:
            return True
        try:
            name = urlsplit(f"//{host}").hostname or ""
            own = name in self._names or ipaddress.ip_address(name).is_loopback
        except ValueError:
            return False
        return own and "@" not in host

    def set_in_call(self, connection: socket.socket, in_call: bool) -> None:
        with self._lock:
            if self._in_call.pop(connection, None) is not None:
                self._in_call[connection] = in_call

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, peer = super().get_request()
        if self._tls:  # the handshake comes with the first read, on the connection's own thread
            connection = self._tls.wrap_socket(
                connection, server_side=True, do_handshake_on_connect=False
            )
        return connection, peer

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """At the limit, closes the longest-idle connection, so idle ones can't lock clients out."""
        with self._lock:
            if len(self._in_call) >= self.max_connections and (
                idle := next((each for each, busy in self._in_call.items() if not busy), None)
            ):
                self._disconnect(idle)
            if len(self._in_call) < self.max_connections:
                self._in_call[request] = False
                return True
        if not self._tls:
            with suppress(OSError):
                request.send(b"HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\n\r\n")
        return False

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(OSError):  # the client left or stalled
            super().finish_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        with self._lock:
            self._in_call.pop(request, None)
        super().shutdown_request(request)

    def _disconnect(self, connection: socket.socket) -> None:
        del self._in_call[connection]
        with suppress(OSError):
            # Not SSLSocket.shutdown, which drops the TLS state while another thread uses it.
            socket.socket.shutdown(connection, socket.SHUT_RDWR)


class GuardedHandler(BaseHTTPRequestHandler):
    """Serves one connection. A subclass sets `max_body_bytes` and the next three methods."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16  # a small reply leaves in one packet with its headers
    server: GuardedHttpServer
    max_body_bytes: int

    def check_headers(self) -> None:
        """Raises HttpError to reject a request before its body is read."""
        raise NotImplementedError

    def respond(self, body: bytes) -> HttpResponse:
        raise NotImplementedError

    def error_response(self, error: HttpError) -> HttpResponse:
        raise NotImplementedError

    def log_message(self, *_: Any) -> None:
        """Logs nothing: the viewer's URLs hold its secret key."""

    def handle_expect_100(self) -> bool:
        return True  # `do_POST` sends the 100 once the headers have passed

    def do_POST(self) -> None:
        try:
            self._check_host_and_origin()
            self.check_headers()
            size = self._body_size()
        except HttpError as error:
            self._send_and_close(self.error_response(error))
            return
        self.connection.settimeout(_STALL_SECONDS)
        if self.headers.get("Expect", "").lower() == "100-continue":
            super().handle_expect_100()
            self.wfile.flush()
        if len(body := self.rfile.read(size)) < size:
            raise ConnectionResetError
        self.server.set_in_call(self.connection, in_call=True)  # not before: a body may never come
        self._send(self.respond(body))
        self.connection.settimeout(None)
        self.server.set_in_call(self.connection, in_call=False)

    do_GET = do_HEAD = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_POST

    def _check_host_and_origin(self) -> None:
        host, *more = self.headers.get_all("Host", ["localhost"])
        if more or not self.server.accepts_host(host):
            raise HttpError(HTTPStatus.FORBIDDEN, "the Host header does not name this machine")
        if self.headers.get_all("Origin") not in (None, [f"http://{host}"]):
            raise HttpError(HTTPStatus.FORBIDDEN, "a page of another origin may not call here")

    def _body_size(self) -> int:
        unstated = ["0"] if self.command == "GET" else []
        length = ",".join(self.headers.get_all("Content-Length", unstated)).strip()
        if "Transfer-Encoding" in self.headers or not (length.isdecimal() and len(length) < 20):
            raise HttpError(HTTPStatus.LENGTH_REQUIRED, "send one Content-Length, and no chunks")
        if int(length) > self.max_body_bytes:
            text = f"the body has {length} bytes; the limit is {self.max_body_bytes}"
            raise HttpError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, text)
        return int(length)

    def _send_and_close(self, response: HttpResponse) -> None:
        self.close_connection = True
        self._send(response)
        # Drain the body: closing with it unread resets the connection, and the reply is lost.
        self.connection.shutdown(socket.SHUT_WR)
        self.connection.settimeout(_LINGER_SECONDS)
        deadline = time.monotonic() + _LINGER_SECONDS
        while time.monotonic() < deadline and self.connection.recv(1 << 20):
            pass

    def _send(self, response: HttpResponse) -> None:
        self.send_response_only(response.status)
        # Always stated: an HTTP/1.0 client otherwise waits for the connection to close.
        kept = "close" if self.close_connection else "keep-alive"
        own = {"Content-Length": str(len(response.body)), "Connection": kept}
        for header in (response.headers | own).items():
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)
        self.wfile.flush()
