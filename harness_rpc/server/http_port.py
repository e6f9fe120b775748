"""What the HTTP API and the viewer share: who may connect, and how much they may send."""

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
# For each piece of a body or a reply. Between calls a client may think for as long as it likes.
_STALL_SECONDS = 60
_LINGER_SECONDS = 2
_CLOSING_SECONDS = 0.1


class Reply(NamedTuple):
    status: HTTPStatus
    body: bytes
    headers: dict[str, str]


class Refused(Exception):
    def __init__(self, status: HTTPStatus, text: str) -> None:
        self.status, self.text = status, text


class HttpPort(socketserver.ThreadingTCPServer):
    """Takes its port at once, and answers from `open` to `close`."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = MAX_CONNECTIONS

    def __init__(
        self,
        host: str,
        port: int,
        handler: type["Handler"],
        names: Collection[str] = (),
        tls: ssl.SSLContext | None = None,
    ) -> None:
        """`host` is an address. `names` are what it goes by besides `localhost`."""
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), handler)
        except (OSError, OverflowError):
            raise cannot_listen(host, port) from None
        self.host, self.port, self._tls = host, self.socket.getsockname()[1], tls
        # Other interfaces go by names that we can't know, and have a token that no page has.
        self._names = {"localhost", *names} if ipaddress.ip_address(host).is_loopback else None
        # Whether each connection is in a call. The one that has waited longest comes first.
        self._calling: dict[socket.socket, bool] = {}
        self._lock = threading.Lock()

    def open(self) -> None:
        threading.Thread(target=self.serve_forever, args=(_CLOSING_SECONDS,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        with self._lock:
            for connection in list(self._calling):
                self._hang_up(connection)

    def goes_by(self, host: str) -> bool:
        """A page whose name was rebound to loopback still sends it. A tunnel changes the port."""
        if self._names is None:
            return True
        try:
            name = urlsplit(f"//{host}").hostname or ""
            own = name in self._names or ipaddress.ip_address(name).is_loopback
        except ValueError:
            return False
        return own and "@" not in host

    def mark(self, connection: socket.socket, calling: bool) -> None:
        with self._lock:
            if self._calling.pop(connection, None) is not None:
                self._calling[connection] = calling

    def get_request(self) -> tuple[socket.socket, Any]:
        line, peer = super().get_request()
        if self._tls:  # the handshake comes with the first read, on the connection's own thread
            line = self._tls.wrap_socket(line, server_side=True, do_handshake_on_connect=False)
        return line, peer

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """Makes room at the cost of an idle connection, so that silent ones can't lock us up."""
        with self._lock:
            if len(self._calling) >= MAX_CONNECTIONS and (
                idle := next((each for each, busy in self._calling.items() if not busy), None)
            ):
                self._hang_up(idle)
            if len(self._calling) < MAX_CONNECTIONS:
                self._calling[request] = False
                return True
        if not self._tls:
            with suppress(OSError):
                request.send(b"HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\n\r\n")
        return False

    def shutdown_request(self, request: Any) -> None:
        with self._lock:
            self._calling.pop(request, None)
        super().shutdown_request(request)

    def _hang_up(self, connection: socket.socket) -> None:
        del self._calling[connection]
        with suppress(OSError):
            # SSLSocket's own would take TLS away from under the thread that is using it.
            socket.socket.shutdown(connection, socket.SHUT_RDWR)


class Handler(BaseHTTPRequestHandler):
    """One connection. A subclass gives the limit and the three methods that follow."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16  # a small reply leaves in one packet with its headers
    server: HttpPort
    max_body_bytes: int

    def admit(self) -> None:
        """Raises Refused by the headers alone, so that a stranger's body is never kept."""
        raise NotImplementedError

    def answer(self, body: bytes) -> Reply:
        raise NotImplementedError

    def explain(self, refused: Refused) -> Reply:
        raise NotImplementedError

    def handle(self) -> None:
        with suppress(OSError):
            super().handle()

    def finish(self) -> None:
        with suppress(OSError):
            super().finish()

    def log_message(self, *_: Any) -> None:
        """Each of the viewer's lines would hold its key."""

    def handle_expect_100(self) -> bool:
        return True  # answered once the request is admitted

    def do_POST(self) -> None:
        try:
            self._keep_other_pages_away()
            self.admit()
            size = self._body_size()
        except Refused as refused:
            self._refuse(self.explain(refused))
            return
        self.connection.settimeout(_STALL_SECONDS)
        if self.headers.get("Expect", "").lower() == "100-continue":
            super().handle_expect_100()
            self.wfile.flush()
        if len(body := self.rfile.read(size)) < size:
            raise ConnectionResetError
        self.server.mark(self.connection, calling=True)  # not before: a body may never come
        self._send(self.answer(body))
        self.connection.settimeout(None)
        self.server.mark(self.connection, calling=False)

    do_GET = do_HEAD = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_POST

    def _keep_other_pages_away(self) -> None:
        host, *more = self.headers.get_all("Host", ["localhost"])
        if more or not self.server.goes_by(host):
            raise Refused(HTTPStatus.FORBIDDEN, "the Host header does not name this machine")
        if self.headers.get_all("Origin") not in (None, [f"http://{host}"]):
            raise Refused(HTTPStatus.FORBIDDEN, "a page of another origin may not call here")

    def _body_size(self) -> int:
        unstated = ["0"] if self.command == "GET" else []
        length = ",".join(self.headers.get_all("Content-Length", unstated)).strip()
        if "Transfer-Encoding" in self.headers or not (length.isdecimal() and len(length) < 20):
            raise Refused(HTTPStatus.LENGTH_REQUIRED, "send one Content-Length, and no chunks")
        if int(length) > self.max_body_bytes:
            text = f"the body has {length} bytes; the limit is {self.max_body_bytes}"
            raise Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, text)
        return int(length)

    def _refuse(self, reply: Reply) -> None:
        self.close_connection = True
        self._send(reply)
        # To close with a body unread would reset the connection before the client has our reply.
        self.connection.shutdown(socket.SHUT_WR)
        self.connection.settimeout(_LINGER_SECONDS)
        deadline = time.monotonic() + _LINGER_SECONDS
        while time.monotonic() < deadline and self.connection.recv(1 << 20):
            pass

    def _send(self, reply: Reply) -> None:
        self.send_response_only(reply.status)
        # A client of HTTP/1.0 that asked to keep the connection waits for its end unless told.
        kept = "close" if self.close_connection else "keep-alive"
        own = {"Content-Length": str(len(reply.body)), "Connection": kept}
        for header in (reply.headers | own).items():
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)
        self.wfile.flush()
