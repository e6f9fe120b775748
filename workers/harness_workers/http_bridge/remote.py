"""One connection to a worker's /rpc. It follows no redirect and uses no proxy."""

import json
import select
import ssl
from http.client import HTTPConnection, HTTPException, HTTPMessage, HTTPSConnection
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

from harness_rpc import BadRequest, ConfigError, Unreachable, Unsupported, WorkerError
from harness_rpc.addresses import check_fingerprint, fingerprint_of

MAX_REPLY_BYTES = 256 << 20
# Servers close idle connections after as little as 2 s, and a request sent just then is lost.
_REUSE_SECONDS = 1
# Errors whose text is meant for an agent. Any other could hold the score.
_AGENT_ERRORS = {"BadRequest": BadRequest, "Unsupported": Unsupported}


class RemoteLimitExceeded(WorkerError):
    """The remote worker hit one of its limits, such as that on rejected commands in a row."""


class _PinnedConnection(HTTPSConnection):
    """Trusts one certificate, whoever signed it."""

    def __init__(self, host: str, port: int, timeout: float, fingerprint: str) -> None:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        super().__init__(host, port, timeout=timeout, context=context)
        self._fingerprint = check_fingerprint(fingerprint)

    def connect(self) -> None:
        super().connect()
        if (shown := fingerprint_of(self.sock.getpeercert(True) or b"")) != self._fingerprint:
            raise ssl.SSLError(f"it showed the certificate {shown}, not {self._fingerprint}")


class Remote:
    """A client of one worker's HTTP API."""

    def __init__(self, url: str, token: str, timeout: float) -> None:
        try:
            parts = urlsplit(url.strip())
            connect = {"http": HTTPConnection, "https": HTTPSConnection}[parts.scheme]
            if "@" in parts.netloc or parts.query or not parts.hostname:
                raise ValueError
            port = parts.port or (443 if parts.scheme == "https" else 80)
            self._connection = connect(parts.hostname, port, timeout=timeout)
            if parts.fragment:
                if connect is HTTPConnection:
                    raise ConfigError(f"{url} has a fingerprint, so it must begin with https")
                self._connection = _PinnedConnection(parts.hostname, port, timeout, parts.fragment)
        except (AttributeError, HTTPException, KeyError, ValueError):
            raise ConfigError(
                'url must look like "http://127.0.0.1:8765", with no login and no query; '
                "a token goes in HARNESS_HTTP_TOKEN"
            ) from None
        if not (token.isascii() and token.isprintable()):
            raise ConfigError("the token for the HTTP worker must be printable ASCII")
        self._path = parts.path.rstrip("/").removesuffix("/rpc") + "/rpc"
        self.url = f"{parts.scheme}://{parts.netloc}{self._path}"
        self.last_headers, self._answered_at = HTTPMessage(), 0.0
        self.token = token

    def ask(self, method: str, /, **arguments: Any) -> Any:
        """Sends a request once, with no retry: a third-party worker may run a tick twice."""
        request = {"method": method, "arguments": arguments}
        status, body = self._post(json.dumps(request, default=lambda array: array.tolist()))
        if status == 401:
            raise ConfigError(f"{self.url} refused the token, or wants one")
        try:
            reply = json.loads(body)
            if status == 200:
                return reply["result"]
            error = str(reply["error"])[:1000]
        except (KeyError, RecursionError, TypeError, ValueError):
            raise WorkerError(f"{self.url} answered {status}, and not in the HTTP API") from None
        name, _, text = error.partition(": ")  # the HTTP API's format is "Type: message"
        if name in _AGENT_ERRORS:
            raise _AGENT_ERRORS[name](text)
        error_type = RemoteLimitExceeded if name == "LimitExceeded" else WorkerError
        raise error_type(f"{self.url} answered {error}")

    def call(self, name: str, /, **arguments: Any) -> Any:
        given = {key: value for key, value in arguments.items() if value is not None}
        return self.ask("call", name=name, arguments=given)

    def close(self) -> None:
        self._connection.close()

    def _post(self, body: str) -> tuple[int, bytes]:
        connection, headers = self._connection, {"Content-Type": "application/json"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        if connection.sock:
            idle = select.poll()
            idle.register(connection.sock, select.POLLIN)
            hung_up = idle.poll(0)
            if hung_up or monotonic() - self._answered_at > _REUSE_SECONDS:
                connection.close()
        try:
            connection.request("POST", self._path, body.encode(), headers)
            with connection.getresponse() as response:
                reply = response.read(MAX_REPLY_BYTES + 1)
        except (HTTPException, OSError, UnicodeError) as error:
            connection.close()
            raise Unreachable(f"{self.url} gave no answer: {error}") from None
        if len(reply) > MAX_REPLY_BYTES:
            connection.close()
            raise WorkerError(f"{self.url} sent more than {MAX_REPLY_BYTES} bytes")
        self.last_headers, self._answered_at = response.headers, monotonic()
        return response.status, reply
