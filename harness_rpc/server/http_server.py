"""The server of the HTTP API."""

import json
import ssl
from http import HTTPStatus

from harness_rpc.addresses import SERVING_PORTS
from harness_rpc.errors import HarnessError, Unauthenticated
from harness_rpc.gate import WorkerLoop
from harness_rpc.server.binding import choose_host
from harness_rpc.server.blocking_caller import bearer_token
from harness_rpc.server.http_api import ApiCall
from harness_rpc.server.http_port import GuardedHandler, GuardedHttpServer, HttpError, HttpResponse
from harness_rpc.server.settings import ServerSettings
from harness_rpc.wire.rpcs import RPCS

MAX_BODY_BYTES = 32 << 20
_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.METHOD_NOT_ALLOWED: {"Allow": "POST"},
}


class HttpServer(GuardedHttpServer):
    """Serves `POST /rpc` for one worker."""

    loop: WorkerLoop

    def __init__(self, settings: ServerSettings) -> None:
        host, tls = choose_host(settings.host, settings.port, bool(settings.token)), None
        if settings.tls_cert:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(settings.tls_cert, settings.tls_key)
        super().__init__(host, settings.port, _ApiHandler, [settings.host.lower()], tls)
        SERVING_PORTS.add(self.port)

    def start(self, loop: WorkerLoop) -> None:
        self.loop = loop
        self.open()


class _ApiHandler(GuardedHandler):
    server: HttpServer
    max_body_bytes = MAX_BODY_BYTES

    def check_headers(self) -> None:
        if self.path != "/rpc":
            raise HttpError(HTTPStatus.NOT_FOUND, "the only path is /rpc")
        self._token = bearer_token(self.headers.get("Authorization", ""))
        try:
            self.server.loop.gate.authorise(RPCS["state"], self._token)
        except Unauthenticated as error:
            text = str(error) if self._token else "send the header Authorization: Bearer TOKEN"
            raise HttpError(HTTPStatus.UNAUTHORIZED, text) from None
        if self.command != "POST":
            raise HttpError(HTTPStatus.METHOD_NOT_ALLOWED, "/rpc takes POST")

    def respond(self, body: bytes) -> HttpResponse:
        call = ApiCall(self.server.loop, self._token)
        try:
            return _response(HTTPStatus.OK, call.run(body), **call.headers)
        except HarnessError as error:
            unauthenticated = isinstance(error, Unauthenticated)
            status = HTTPStatus.UNAUTHORIZED if unauthenticated else HTTPStatus.BAD_REQUEST
            return _error_response(status, type(error).__name__, str(error))

    def error_response(self, error: HttpError) -> HttpResponse:
        name = "Unauthenticated" if error.status == HTTPStatus.UNAUTHORIZED else "Refused"
        return _error_response(error.status, name, error.text)


def _error_response(status: HTTPStatus, name: str, text: str) -> HttpResponse:
    return _response(status, json.dumps({"error": f"{name}: {text}"}).encode())


def _response(status: HTTPStatus, body: bytes, **headers: str) -> HttpResponse:
    headers |= {"Content-Type": "application/json", **_HEADERS.get(status, {})}
    return HttpResponse(status, body, headers)
