"""The viewer's HTTP server: on loopback, behind a key in its address, for its own page alone."""

import json
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from hmac import compare_digest
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl

from harness_rpc.errors import BadRequest, HarnessError
from harness_rpc.server.http_port import Handler, HttpPort, Refused, Reply
from harness_rpc.wire import free_form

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


class Content(NamedTuple):
    data: bytes
    media_type: str


class Arguments(dict[str, Any]):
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


# By "GET name" or "POST name". What is not Content is sent as JSON.
Routes = Mapping[str, Callable[[Arguments], object]]


class Site(HttpPort):
    """Serves from a thread of its own, while it is entered."""

    def __init__(self, routes: Routes, port: int = 0) -> None:
        super().__init__("127.0.0.1", port, _Handler)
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


class _Handler(Handler):
    server: Site
    max_body_bytes = 1 << 20

    def admit(self) -> None:
        # An image or a script that another page asks for comes with no Origin.
        if (
            self.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")
            and self.headers.get("Sec-Fetch-Dest") != "document"
        ):
            raise Refused(HTTPStatus.FORBIDDEN, "The viewer answers its own page alone.")
        path, _, self._query = self.path.partition("?")
        key, slash, name = path[1:].partition("/")
        if not slash or not compare_digest(key.encode(), self.server.key.encode()):
            raise Refused(HTTPStatus.FORBIDDEN, "Open the whole address that harness printed.")
        if (route := self.server.routes.get(f"{self.command} {name}")) is None:
            raise Refused(HTTPStatus.NOT_FOUND, "There is no such page.")
        self._route = route

    def answer(self, body: bytes) -> Reply:
        try:
            given = _table(body) if self.command == "POST" else parse_qsl(self._query)
            result = self._route(Arguments(given))
        except HarnessError as error:
            return self.explain(Refused(HTTPStatus.BAD_REQUEST, str(error)))
        return _reply(HTTPStatus.OK, result if isinstance(result, Content) else _json(result))

    def explain(self, refused: Refused) -> Reply:
        text = refused.text.encode(errors="backslashreplace")
        return _reply(refused.status, Content(text, "text/plain; charset=utf-8"))


def _reply(status: HTTPStatus, content: Content) -> Reply:
    return Reply(status, content.data, _HEADERS | {"Content-Type": content.media_type})


def _static(file: Path) -> Callable[[Arguments], object]:
    return lambda _: Content(file.read_bytes(), _TYPES[file.suffix])


def _table(body: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if type(table := json.loads(body)) is dict:
            return table
    raise BadRequest("the body must be a JSON object")


def _json(value: object) -> Content:
    text = free_form.dumps(value)
    if "NaN" in text or "Infinity" in text:  # a browser's JSON has neither, so they go as strings
        text = free_form.dumps(json.loads(text, parse_constant=str))
    return Content(text.encode(), "application/json")
