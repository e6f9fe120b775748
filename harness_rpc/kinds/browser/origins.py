"""Which addresses a browser may reach.

Only the plainest spelling of a host is understood. An address that a browser might read otherwise
than we do (a backslash, an escape or credentials before the path) has no origin, and is refused.
"""

import ipaddress
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

_HOST = r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*\.?|\[[0-9a-f:.]+\]"
_URL = re.compile(rf"(https?|wss?)://({_HOST})(?::(\d{{1,5}}))?(?:[/?#]|\Z)", re.I | re.A)
_PATTERN = re.compile(rf"(https?)://((?:\*\.)?(?:{_HOST}))(?::(\d{{1,5}}|\*))?/?\Z", re.I | re.A)
_SCHEMES = {"http": "http", "ws": "http", "https": "https", "wss": "https"}
_PORTS = {"http": "80", "https": "443"}
_LONGEST_ORIGIN = 300


class Origin(NamedTuple):
    scheme: str
    host: str
    port: str

    def __str__(self) -> str:
        port = "" if self.port == _PORTS[self.scheme] else f":{self.port}"
        return f"{self.scheme}://{self.host}{port}"


def origin_of(url: str) -> str | None:
    """The origin of an address. A WebSocket counts as its http or https origin.

    Args:
        url: Any text.

    Returns:
        An origin such as `https://example.com:8443`, or None if the address has none.
    """
    origin = _url_origin(url)
    return str(origin) if origin else None


def origin_allowed(url: str, allowed: Iterable[str]) -> bool:
    """Checks an address as the browser's shield does.

    Args:
        url: The address.
        allowed: Origins, which may hold `*.` for any subdomain and `:*` for any port.

    Returns:
        Whether one of them covers it. False for every scheme but http, https, ws and wss.

    Raises:
        ValueError: An entry of `allowed` is not an origin.
    """
    origin = _url_origin(url)
    return origin is not None and any(_covers(origin_pattern(text), origin) for text in allowed)


@lru_cache(maxsize=4096)
def origin_pattern(text: str) -> Origin:
    """Reads an entry of `allowed_origins`. Raises ValueError."""
    if origin := _origin(_PATTERN.match(text)):
        return origin
    raise ValueError(
        f"{text!r:.100} is not an origin such as 'https://example.com', "
        "'https://*.example.com' or 'http://localhost:*'"
    )


def _url_origin(url: str) -> Origin | None:
    found = _URL.match(url[: _LONGEST_ORIGIN + 1])
    return _origin(found) if found and found.end() <= _LONGEST_ORIGIN else None


def _origin(found: re.Match[str] | None) -> Origin | None:
    if found is None:
        return None
    scheme, host = _SCHEMES[found[1].lower()], found[2].lower()
    port = found[3] or _PORTS[scheme]
    if port != "*" and int(port) > 65535:
        return None
    if "[" in host:
        try:
            host = f"[{ipaddress.IPv6Address(host[1:-1])}]"
        except ValueError:
            return None
    return Origin(scheme, host, port.lstrip("0") or "0")


def _covers(pattern: Origin, origin: Origin) -> bool:
    if pattern.scheme != origin.scheme or pattern.port not in ("*", origin.port):
        return False
    if pattern.host.startswith("*."):
        return origin.host.endswith(pattern.host[1:])
    return pattern.host == origin.host
