"""Keeps other sites' pages, open in the user's browser, away from an HTTP port of ours."""

import ipaddress
from collections.abc import Collection
from email.message import Message
from urllib.parse import urlsplit


def why_foreign(headers: Message, names: Collection[str] | None) -> str | None:
    """`names` are this machine's beside its loopback addresses. None allows any."""
    hosts = headers.get_all("Host", ["localhost"])
    if len(hosts) > 1 or not (names is None or _is_own(hosts[0], names)):
        return "the Host header does not name this machine"
    if headers.get_all("Origin") not in (None, [f"http://{hosts[0]}"]):
        return "a page of another origin may not call here"
    return None


def _is_own(host: str, names: Collection[str]) -> bool:
    """A page whose name was rebound to loopback still sends that name. A tunnel changes ports."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return "@" not in host and (name in names or ipaddress.ip_address(name).is_loopback)
    except ValueError:
        return False
