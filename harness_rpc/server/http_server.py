"""The port of the HTTP API."""

import ssl
from http import HTTPStatus

from harness_rpc.errors import HarnessError, Unauthenticated
from harness_rpc.gate import WorkerLoop
from harness_rpc.server.binding import choose_host
from harness_rpc.server.http_form import Exchange, error_body
from harness_rpc.server.http_port import Handler, HttpPort, Refused, Reply
from harness_rpc.server.posting import bearer_token
from harness_rpc.server.settings import ServerSettings
from harness_rpc.wire.address import SERVING_PORTS
from harness_rpc.wire.rpcs import RPCS

MAX_BODY_BYTES = 32 << 20
_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.METHOD_NOT_ALLOWED: {"Allow": "POST"},
}


class HttpServer(HttpPort):
    owner: WorkerLoop

    def __init__(self, settings: ServerSettings) -> None:
        host, tls = choose_host(settings.host, settings.port, bool(settings.token)), None
        if settings.tls_cert:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(settings.tls_cert, settings.tls_key)
        super().__init__(host, settings.port, _Handler, [settings.host.lower()], tls)
        SERVING_PORTS.add(self.port)

    def start(self, owner: WorkerLoop) -> None:
        self.owner = owner
        self.open()


class _Handler(Handler):
    server: HttpServer
    max_body_bytes = MAX_BODY_BYTES

    def admit(self) -> None:
        if self.path != "/rpc":
            raise Refused(HTTPStatus.NOT_FOUND, "the only path is /rpc")
        self._token = bearer_token(self.headers.get("Authorization", ""))
        try:
            self.server.owner.gate.authorise(RPCS["state"], self._token)
        except Unauthenticated as error:
            text = str(error) if self._token else "send the header Authorization: Bearer TOKEN"
            raise Refused(HTTPStatus.UNAUTHORIZED, text) from None
        if self.command != "POST":
            raise Refused(HTTPStatus.METHOD_NOT_ALLOWED, "/rpc takes POST")

    def answer(self, body: bytes) -> Reply:
        exchange = Exchange(self.server.owner, self._token)
        try:
            return _reply(HTTPStatus.OK, exchange.answer(body), **exchange.headers)
        except HarnessError as error:
            stranger = isinstance(error, Unauthenticated)
            status = HTTPStatus.UNAUTHORIZED if stranger else HTTPStatus.BAD_REQUEST
            return _reply(status, error_body(type(error).__name__, str(error)))

    def explain(self, refused: Refused) -> Reply:
        name = "Unauthenticated" if refused.status == HTTPStatus.UNAUTHORIZED else "Refused"
        return _reply(refused.status, error_body(name, refused.text))


def _reply(status: HTTPStatus, body: bytes, **headers: str) -> Reply:
    headers |= {"Content-Type": "application/json", **_HEADERS.get(status, {})}
    return Reply(status, body, headers)
