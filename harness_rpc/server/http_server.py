"""The port of the HTTP form: who may connect, and how much they may send."""

import ipaddress
import socket
import socketserver
import ssl
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from harness_rpc.errors import HarnessError, Unauthenticated
from harness_rpc.gate import Owner
from harness_rpc.server.binding import cannot_listen, choose_host
from harness_rpc.server.http_form import Exchange, error_body
from harness_rpc.server.posting import bearer_token
from harness_rpc.server.settings import Settings
from harness_rpc.wire.address import SERVING_PORTS
from harness_rpc.wire.own_pages import why_foreign
from harness_rpc.wire.rpcs import RPCS

MAX_BODY_BYTES = 32 << 20
MAX_CONNECTIONS = 128
AGENT_TOKEN_HEADER = "Harness-Agent-Token"
# For each piece of a body or a reply. Between calls a client may think for as long as it likes.
_STALL_SECONDS = 60
_LINGER_SECONDS = 2


class HttpServer(socketserver.ThreadingTCPServer):
    """Takes its port at once, so that a taken one fails before a slow factory runs."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = MAX_CONNECTIONS
    owner: Owner

    def __init__(self, settings: Settings) -> None:
        host, port = settings.host, settings.port
        self.host = choose_host(host, port, bool(settings.token))
        self._tls = None
        if settings.tls_cert:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._tls.load_cert_chain(settings.tls_cert, settings.tls_key)
        self.address_family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            super().__init__((self.host, port), _Handler)
        except OSError:
            raise cannot_listen(self.host, port) from None
        self.port = self.socket.getsockname()[1]
        SERVING_PORTS.add(self.port)
        # Other interfaces go by names that we can't know, and have a token that no page has.
        on_loopback = ipaddress.ip_address(self.host).is_loopback
        self.names = {"localhost", host.lower()} if on_loopback else None
        # Whether each connection is in a call. The one that has waited longest comes first.
        self._calling: dict[socket.socket, bool] = {}
        self._lock = threading.Lock()

    def start(self, owner: Owner) -> None:
        self.owner = owner
        threading.Thread(target=self.serve_forever, args=(None,), daemon=True).start()

    def close(self) -> None:
        self.server_close()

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
        with self._lock, suppress(OSError):
            if len(self._calling) < MAX_CONNECTIONS:
                self._calling[request] = False
            elif idle := next((each for each, busy in self._calling.items() if not busy), None):
                del self._calling[idle]
                self._calling[request] = False
                idle.shutdown(socket.SHUT_RDWR)
            elif not self._tls:
                request.send(b"HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\n\r\n")
        return request in self._calling

    def shutdown_request(self, request: Any) -> None:
        with self._lock:
            self._calling.pop(request, None)
        super().shutdown_request(request)


class _Refused(Exception):
    def __init__(self, status: HTTPStatus, text: str) -> None:
        self.status, self.text = status, text


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16  # a small reply leaves in one packet with its headers
    server: HttpServer

    def handle(self) -> None:
        with suppress(OSError):
            super().handle()

    def finish(self) -> None:
        with suppress(OSError):
            super().finish()

    def log_message(self, *_: Any) -> None:
        pass

    def handle_expect_100(self) -> bool:
        return True  # answered once the request is admitted

    def do_POST(self) -> None:
        try:
            token, size = self._admit()
        except _Refused as refusal:
            self._refuse(refusal.status, refusal.text)
            return
        self.server.mark(self.connection, calling=True)
        self.connection.settimeout(_STALL_SECONDS)
        if self.headers.get("Expect", "").lower() == "100-continue":
            super().handle_expect_100()
            self.wfile.flush()
        if len(body := self.rfile.read(size)) < size:
            raise ConnectionResetError
        exchange = Exchange(self.server.owner, token)
        try:
            status, reply = HTTPStatus.OK, exchange.answer(body)
        except HarnessError as error:
            stranger = isinstance(error, Unauthenticated)
            status = HTTPStatus.UNAUTHORIZED if stranger else HTTPStatus.BAD_REQUEST
            reply = error_body(type(error).__name__, str(error))
        self._send(status, reply, {AGENT_TOKEN_HEADER: exchange.agent_token})
        self.connection.settimeout(None)
        self.server.mark(self.connection, calling=False)

    do_GET = do_HEAD = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_POST

    def _admit(self) -> tuple[bytes, int]:
        """Decides by the headers alone, so that a stranger's body is never kept."""
        if cause := why_foreign(headers := self.headers, self.server.names):
            raise _Refused(HTTPStatus.FORBIDDEN, cause)
        if self.path != "/rpc":
            raise _Refused(HTTPStatus.NOT_FOUND, "the only path is /rpc")
        token = bearer_token(headers.get("Authorization", ""))
        try:
            self.server.owner.gate.authorise(RPCS["state"], token)
        except Unauthenticated as error:
            text = str(error) if token else "send the header Authorization: Bearer TOKEN"
            raise _Refused(HTTPStatus.UNAUTHORIZED, text) from None
        if self.command != "POST":
            raise _Refused(HTTPStatus.METHOD_NOT_ALLOWED, "/rpc takes POST")
        length = ",".join(headers.get_all("Content-Length", [])).strip()
        if "Transfer-Encoding" in headers or not (length.isdecimal() and len(length) < 20):
            raise _Refused(HTTPStatus.LENGTH_REQUIRED, "send one Content-Length, and no chunks")
        if int(length) > MAX_BODY_BYTES:
            text = f"the body has {length} bytes; the limit is {MAX_BODY_BYTES}"
            raise _Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, text)
        return token, int(length)

    def _refuse(self, status: HTTPStatus, text: str) -> None:
        name = "Unauthenticated" if status == HTTPStatus.UNAUTHORIZED else "Refused"
        allow = "POST" * (status == HTTPStatus.METHOD_NOT_ALLOWED)
        self._send(status, error_body(name, text), {"Connection": "close", "Allow": allow})
        # To close with a body unread would reset the connection before the client has our reply.
        self.connection.shutdown(socket.SHUT_WR)
        self.connection.settimeout(_LINGER_SECONDS)
        deadline = time.monotonic() + _LINGER_SECONDS
        while time.monotonic() < deadline and self.connection.recv(1 << 20):
            pass

    def _send(self, status: HTTPStatus, body: bytes, headers: dict[str, str]) -> None:
        self.send_response_only(status)
        headers |= {"Content-Type": "application/json", "Content-Length": str(len(body))}
        headers["WWW-Authenticate"] = "Bearer" * (status == HTTPStatus.UNAUTHORIZED)
        for name, value in headers.items():
            if value:
                self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
        self.wfile.flush()
