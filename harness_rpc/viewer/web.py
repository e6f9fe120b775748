"""The viewer's HTTP server: on loopback, behind a key in its address, for its own page alone."""

import json
import secrets
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from hmac import compare_digest
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl

from harness_rpc.errors import BadRequest, ConfigError, HarnessError
from harness_rpc.wire import free_form
from harness_rpc.wire.own_pages import why_foreign

MAX_BODY_BYTES = 1 << 20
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


class Site(ThreadingHTTPServer):
    """Serves from a thread of its own, while it is entered."""

    request_queue_size = 64

    def __init__(self, routes: Routes, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise ConfigError(f"can't listen on port {port}: {error}") from None
        self.routes, self.key = routes, secrets.token_urlsafe(18)
        self.url = f"http://127.0.0.1:{self.server_port}/{self.key}/"
        self.files = {
            file.relative_to(_STATIC).as_posix(): Content(file.read_bytes(), _TYPES[file.suffix])
            for file in _STATIC.rglob("*")
            if file.suffix in _TYPES
        }

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Refusal(Exception):
    def __init__(self, status: HTTPStatus, text: str) -> None:
        self.status, self.text = status, text


class _Handler(BaseHTTPRequestHandler):
    server: Site
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 120

    def handle(self) -> None:
        with suppress(ConnectionError):  # a page that seeks gives up on many requests
            super().handle()

    def do_GET(self) -> None:
        try:
            status, content = HTTPStatus.OK, self._answer()
        except _Refusal as refusal:
            self.close_connection = True  # its body may be unread
            status, content = refusal.status, _plain(refusal.text)
        except HarnessError as error:
            status, content = HTTPStatus.BAD_REQUEST, _plain(str(error))
        self.send_response(status)
        own = {"Content-Type": content.media_type, "Content-Length": str(len(content.data))}
        for header in (_HEADERS | own).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content.data)

    do_POST = do_GET

    def log_message(self, *_: object) -> None:
        """Each line would hold the key."""

    def _answer(self) -> Content:
        self._check_origin()
        path, _, query = self.path.partition("?")
        key, slash, name = path[1:].partition("/")
        if not slash or not compare_digest(key.encode(), self.server.key.encode()):
            raise _Refusal(HTTPStatus.FORBIDDEN, "Open the whole address that harness printed.")
        if self.command == "GET" and (file := self.server.files.get(name or "index.html")):
            return file
        if (route := self.server.routes.get(f"{self.command} {name}")) is None:
            raise _Refusal(HTTPStatus.NOT_FOUND, "There is no such page.")
        result = route(Arguments(self._body() if self.command == "POST" else parse_qsl(query)))
        return result if isinstance(result, Content) else _json(result)

    def _check_origin(self) -> None:
        # A picture or a script that another page asks for comes with no Origin.
        embedded = (
            self.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")
            and self.headers.get("Sec-Fetch-Dest") != "document"
        )
        if embedded or why_foreign(self.headers, ["localhost"]):
            raise _Refusal(HTTPStatus.FORBIDDEN, "The viewer answers its own page alone.")

    def _body(self) -> dict[str, Any]:
        with suppress(ValueError, RecursionError):
            size = int(self.headers.get("Content-Length", ""))
            if (
                0 <= size <= MAX_BODY_BYTES
                and type(body := json.loads(self.rfile.read(size))) is dict
            ):
                return body
        raise _Refusal(HTTPStatus.BAD_REQUEST, "The body must be a JSON object of at most 1 MiB.")


def _plain(text: str) -> Content:
    return Content(text.encode(errors="backslashreplace"), "text/plain; charset=utf-8")


def _json(value: object) -> Content:
    # A browser's JSON has no NaN and no Infinity, so they go as strings.
    strict = json.loads(free_form.dumps(value), parse_constant=str)
    return Content(free_form.dumps(strict).encode(), "application/json")
