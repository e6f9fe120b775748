"""Downloads over HTTPS."""

import base64
import http.client
import urllib.request
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, unquote

from harness_rpc.errors import ConfigError
from harness_rpc.packages.credentials import (
    LOOPBACK,
    one_line,
    redact,
    split_address,
    without_login,
)

_READ_TIMEOUT_SECONDS = 60


def download(url: str, file: Path, limit: int) -> None:
    """Save at most `limit` bytes. A login in the address goes to that host alone."""
    parts = _require_secure(url)
    request = urllib.request.Request(without_login(parts).geturl())
    if parts.username is not None:
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}".encode()
        request.add_unredirected_header(
            "Authorization", f"Basic {base64.b64encode(login).decode()}"
        )
    proxies = urllib.request.ProxyHandler({} if parts.hostname in LOOPBACK else None)
    opener = urllib.request.build_opener(_SecureRedirects, proxies)
    try:
        with opener.open(request, timeout=_READ_TIMEOUT_SECONDS) as reply, file.open("wb") as saved:
            stated = reply.length or 0
            while max(stated, saved.tell()) <= limit and (chunk := reply.read(1 << 20)):
                saved.write(chunk)
            if max(stated, saved.tell()) > limit:
                raise ConfigError(f"{redact(url)}: larger than the limit of {limit >> 20} MiB")
            if saved.tell() < stated:
                raise ConfigError(f"can't download {redact(url)}: the connection broke off")
    except (http.client.InvalidURL, ValueError):  # their messages would show the query
        raise ConfigError(f"{redact(url)}: write its special characters with %") from None
    except (OSError, http.client.HTTPException) as error:
        raise ConfigError(f"can't download {redact(url)}: {one_line(str(error))}") from None


def _require_secure(url: str) -> SplitResult:
    parts = split_address(url)
    if parts.scheme != "https" and not (parts.scheme == "http" and parts.hostname in LOOPBACK):
        raise ConfigError(f"{redact(url)}: code is downloaded over https only")
    return parts


class _SecureRedirects(urllib.request.HTTPRedirectHandler):
    """Refuses a redirect away from https, and passes the login on only within the same host."""

    def redirect_request(self, request: urllib.request.Request, *rest: Any) -> Any:
        url = rest[-1]
        if _require_secure(url).scheme != "https" and request.type == "https":
            raise ConfigError(f"{redact(request.full_url)} redirects away from https")
        redirected = super().redirect_request(request, *rest)
        login = request.get_header("Authorization")
        if redirected and login and redirected.host == request.host:
            redirected.add_unredirected_header("Authorization", login)
        return redirected
