"""OpenEnv's routes: the WebSocket `/ws`, JSON-RPC at `/mcp`, and the pages that describe them."""

import hmac
import socket
import ssl
import time
from functools import partial
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qs, urlsplit

import msgspec

from harness_rpc import __version__
from harness_rpc.adapters.openenv import messages, websocket
from harness_rpc.adapters.openenv.sessions import INVALID_REQUEST, Session, SessionPool, rpc_error
from harness_rpc.errors import BadRequest, HarnessError, LimitExceeded
from harness_rpc.runner.planning.plan import RunPlan
from harness_rpc.server.blocking_caller import bearer_token
from harness_rpc.server.http_port import GuardedHandler, GuardedHttpServer, HttpError, HttpResponse

MAX_MESSAGE_BYTES = 1 << 20
_WIRE_VERSION = "1.0.0"  # OpenEnv's validator reads it from /openapi.json
_ATTEND_SECONDS = 1.0
_decode = msgspec.json.Decoder(messages.Message).decode
_encode = msgspec.json.encode


class OpenEnvServer(GuardedHttpServer):
    """Serves `envs` sessions at once, from `open` to `close`. An empty token admits everyone."""

    def __init__(
        self, plan: RunPlan, envs: int, host: str, port: int, token: str, tls: ssl.SSLContext | None
    ) -> None:
        # An MCP client holds two connections.
        self.max_connections = self.request_queue_size = self.max_connections + 2 * envs
        super().__init__(host, port, _Handler, tls=tls)
        self.token, self.sockets = token, dict[websocket.WebSocket, Session]()
        self._attended = time.monotonic()
        about = {"name": plan.experiment.name, "version": __version__}
        about["description"] = plan.experiment.description or f"The bench {plan.settings.bench}"
        self.pages: dict[str, Any] = {
            "/health": {"status": "healthy"},
            "/metadata": {**about, "tasks": plan.settings.tasks},
            "/schema": messages.schemas(),
        }
        ok = {"responses": {"200": {"description": "JSON"}}}
        self.pages["/openapi.json"] = {
            "openapi": "3.1.0",
            "info": {"title": about["name"], "version": _WIRE_VERSION},
            "paths": {path: {"get": ok} for path in self.pages} | {"/mcp": {"post": ok}},
        }
        try:
            self.pool = SessionPool(plan, envs)
        except BaseException:
            self.server_close()
            raise

    def service_actions(self) -> None:
        """Between accepts, keeps long calls' clients alive, and stops the calls of those gone."""
        if time.monotonic() - self._attended > _ATTEND_SECONDS:
            for each, session in self.sockets.copy().items():
                if not each.attend():
                    session.closed = True
            self._attended = time.monotonic()

    def close(self) -> None:
        super().close()
        self.pool.close()


class _Handler(GuardedHandler):
    server: OpenEnvServer
    max_body_bytes = MAX_MESSAGE_BYTES

    def check_headers(self) -> None:
        self._url, token = urlsplit(self.path), self.server.token
        shown = bearer_token(self.headers.get("Authorization", ""))
        if self._url.path in self.server.pages:
            method, token = "GET", ""  # they hold no secret, and the validator sends no token
        elif not (method := {"/mcp": "POST", "/ws": "GET"}.get(self._url.path, "")):
            raise HttpError(HTTPStatus.NOT_FOUND, "reset, step and state are messages to /ws")
        if token and not hmac.compare_digest(shown, token.encode()):
            raise HttpError(HTTPStatus.UNAUTHORIZED, "send the header Authorization: Bearer TOKEN")
        if self.command != method:
            raise HttpError(HTTPStatus.METHOD_NOT_ALLOWED, f"{self._url.path} takes {method}")

    def respond(self, body: bytes) -> HttpResponse:
        if self._url.path == "/ws":
            return self._upgrade()
        if self._url.path != "/mcp":
            return _json(HTTPStatus.OK, self.server.pages[self._url.path])
        try:
            request = msgspec.json.decode(body, type=messages.RpcRequest)
        except (ValueError, RecursionError) as error:
            return _json(HTTPStatus.OK, rpc_error(INVALID_REQUEST, str(error)))
        return _json(HTTPStatus.OK, self.server.pool.answer_rpc(request))

    def error_response(self, error: HttpError) -> HttpResponse:
        return _json(error.status, {"detail": error.text})

    def _upgrade(self) -> HttpResponse:
        reply = websocket.handshake(self.path, self.headers.items())
        if reply.status_code != HTTPStatus.SWITCHING_PROTOCOLS:
            return _json(HTTPStatus.UPGRADE_REQUIRED, {"detail": "/ws takes a WebSocket"})
        self.connection.sendall(reply.serialize())
        self.connection.settimeout(None)
        # A trainer's machine that vanishes must not keep its environment for ever.
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
        peer = websocket.WebSocket(self.connection, MAX_MESSAGE_BYTES)
        try:
            self._converse(peer, parse_qs(self._url.query).get("session_id", [""])[0])
        finally:
            peer.close()
        raise ConnectionAbortedError  # no HTTP reply follows

    def _converse(self, peer: websocket.WebSocket, session_id: str) -> None:
        pool = self.server.pool
        try:
            session = self.server.sockets[peer] = pool.attach(session_id)
        except HarnessError as error:
            code = "CAPACITY_REACHED" if isinstance(error, LimitExceeded) else "SESSION_ERROR"
            refusal = [_error(code, error)]  # sent as the first reply, or the client misses it
            peer.exchange(lambda message: refusal.pop() if refusal else None)
            return
        try:
            peer.exchange(partial(_answer, pool, session))
        finally:
            del self.server.sockets[peer]
            pool.release(session)


def _answer(pool: SessionPool, session: Session, text: bytes) -> bytes | None:
    try:
        message = _decode(text)
    except msgspec.ValidationError as error:
        return _error("VALIDATION_ERROR", error)
    except (ValueError, RecursionError) as error:
        return _error("INVALID_JSON", error)
    if isinstance(message, messages.Mcp):
        return _encode({"type": "mcp", "data": pool.answer_rpc(message.data, session)})
    try:
        with session.lock:
            if session.closed or isinstance(message, messages.Close):
                return None
            if isinstance(message, messages.Step):
                return _encode({"type": "observation", "data": session.step(message.data)})
            if isinstance(message, messages.Reset):
                return _encode({"type": "observation", "data": session.reset(message.data)})
            return _encode({"type": "state", "data": session.state})
    except HarnessError as error:
        invalid = isinstance(error, BadRequest)
        return _error("VALIDATION_ERROR" if invalid else "EXECUTION_ERROR", error)


def _error(code: str, error: Exception) -> bytes:
    return _encode({"type": "error", "data": {"message": str(error), "code": code}})


def _json(status: HTTPStatus, value: object) -> HttpResponse:
    return HttpResponse(status, _encode(value), {"Content-Type": "application/json"})
