"""The viewer's HTTP server. It listens on loopback, and every URL must hold its secret key."""

import json
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from hmac import compare_digest
from http import HTTPStatus
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl

from harness_rpc.errors import BadRequest, HarnessError
from harness_rpc.server.http_port import GuardedHandler, GuardedHttpServer, HttpError, HttpResponse
from harness_rpc.wire import json_codec

_STATIC = Path(__file__).with_name("static")
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self' blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        # The browser then refuses to parse any string as markup.
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def response(data: bytes, media_type: str, status: HTTPStatus = HTTPStatus.OK) -> HttpResponse:
    return HttpResponse(status, data, _HEADERS | {"Content-Type": media_type})


class RequestArguments(dict[str, Any]):
    """A request's query, or the JSON object in its body."""

    def text(self, name: str, default: str | None = None) -> str:
        if not isinstance(value := self.get(name, default), str):
            raise BadRequest(f"the request needs the text {name!r}")
        return value

    def number(self, name: str, default: int | None = None) -> int:
        try:
            return int(str(self.get(name, default)))
        except ValueError:
            raise BadRequest(f"the {name} must be a whole number") from None


# By "GET name" or "POST name". A result that is no HttpResponse is sent as JSON.
Routes = Mapping[str, Callable[[RequestArguments], object]]


class ViewerServer(GuardedHttpServer):
    """Serves the static files and `routes` from its own thread, inside a `with` block."""

    def __init__(self, routes: Routes, port: int = 0) -> None:
        super().__init__("127.0.0.1", port, _ViewerHandler)
        self.key = secrets.token_urlsafe(18)
        self.url = f"http://127.0.0.1:{self.port}/{self.key}/"
        self.routes = {"GET ": _static(_STATIC / "index.html"), **routes}
        for file in _STATIC.rglob("*"):
            if file.suffix in _TYPES:
                self.routes[f"GET {file.relative_to(_STATIC).as_posix()}"] = _static(file)

    def __enter__(self) -> Self:
        self.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _ViewerHandler(GuardedHandler):
    server: ViewerServer
    max_body_bytes = 1 << 20

    def check_headers(self) -> None:
        # An image or a script that another page asks for comes with no Origin.
        if (
            self.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")
            and self.headers.get("Sec-Fetch-Dest") != "document"
        ):
            raise HttpError(HTTPStatus.FORBIDDEN, "The viewer answers only its own page.")
        path, _, self._query = self.path.partition("?")
        key, slash, name = path[1:].partition("/")
        if not slash or not compare_digest(key.encode(), self.server.key.encode()):
            raise HttpError(HTTPStatus.FORBIDDEN, "Open the whole address that harness printed.")
        if (route := self.server.routes.get(f"{self.command} {name}")) is None:
            raise HttpError(HTTPStatus.NOT_FOUND, "There is no such page.")
        self._route = route

    def respond(self, body: bytes) -> HttpResponse:
        try:
            query = _json_object(body) if self.command == "POST" else parse_qsl(self._query)
            result = self._route(RequestArguments(query))
        except HarnessError as error:
            return self.error_response(HttpError(HTTPStatus.BAD_REQUEST, str(error)))
        return result if isinstance(result, HttpResponse) else _json(result)

    def error_response(self, error: HttpError) -> HttpResponse:
        text = error.text.encode(errors="backslashreplace")
        return response(text, "text/plain; charset=utf-8", error.status)


def _static(file: Path) -> Callable[[RequestArguments], object]:
    return lambda _: response(file.read_bytes(), _TYPES[file.suffix])


def _json_object(body: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if type(value := json.loads(body)) is dict:
            return value
    raise BadRequest("the body must be a JSON object")


def _json(value: object) -> HttpResponse:
    text = json_codec.dumps(value)
    if "NaN" in text or "Infinity" in text:  # a browser's JSON has neither, so they go as strings
        text = json_codec.dumps(json.loads(text, parse_constant=str))
    return response(text.encode(), "application/json")
