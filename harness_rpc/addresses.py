"""A worker's address: where it listens, and whether and how its certificate is checked.

| Written                      | Connection                                                    |
|------------------------------|---------------------------------------------------------------|
| `HOST:PORT`                  | unencrypted on loopback, elsewhere as `grpcs://`              |
| `HOST:PORT#sha256:HEX`       | TLS, with that certificate alone                              |
| `grpcs://HOST:PORT`          | TLS, with a certificate for HOST from an authority we trust   |
| `plaintext://HOST:PORT`      | unencrypted                                                   |
"""

import hashlib
import ipaddress
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from harness_rpc.errors import ConfigError

# Any of the above, the line that `harness serve` prints (as text or parsed), or a host and a port.
AddressLike = str | Sequence[str | int] | Mapping[str, Any]

SERVING_PORTS: set[int] = set()
"""The ports on which this process serves its worker. A browser worker blocks them for its pages."""

_FORMS = re.compile(r"(?:(grpc|grpcs|plaintext)://)?([^#]*)(?:#(.*))?", re.IGNORECASE | re.DOTALL)


class Target(NamedTuple):
    """A parsed address."""

    host: str
    port: int
    tls: bool
    fingerprint: str = ""

    @classmethod
    def parse(cls, given: AddressLike) -> "Target":
        if isinstance(given, str):
            given = given.strip("\ufeff \t\r\n")
        if isinstance(given, Mapping) or (isinstance(given, str) and given.startswith("{")):
            given = _from_serve_output(given)
        elif not isinstance(given, str):
            given = join_address(*split_address(given))
        form = _FORMS.fullmatch(given)
        assert form
        scheme, (host, port), pin = (form[1] or "").lower(), split_address(form[2]), form[3]
        if pin is None:
            tls = scheme == "grpcs" or (scheme != "plaintext" and not is_loopback(host))
            return cls(host, port, tls)
        if scheme == "plaintext":
            raise ConfigError(f"the address {given!r} is plaintext, and yet has a fingerprint")
        return cls(host, port, True, check_fingerprint(pin))

    @property
    def host_port(self) -> str:
        return join_address(self.host, self.port)

    def __str__(self) -> str:
        """The shortest form that parses to this."""
        if self.fingerprint:
            return f"{self.host_port}#{self.fingerprint}"
        if self.tls != is_loopback(self.host):
            return self.host_port
        return f"{'grpcs' if self.tls else 'plaintext'}://{self.host_port}"


def join_address(host: str, port: int) -> str:
    """Returns `HOST:PORT`, with an IPv6 host in brackets."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def split_address(address: str | Sequence[str | int]) -> tuple[str, int]:
    """Returns the host and port of `HOST:PORT` or of a pair. Raises ConfigError."""
    try:
        if not isinstance(address, str):
            host, port = address
            return split_address(join_address(str(host), int(port)))
        parts = urlsplit(f"//{address.strip()}")
        if parts.hostname and parts.port and not parts.path and "@" not in parts.netloc:
            return parts.hostname, parts.port
    except (TypeError, ValueError):
        pass
    raise ConfigError(f'the address {address!r} must look like "127.0.0.1:8765"')


def is_loopback(host: str) -> bool:
    """Judges by the spelling only, as DNS could resolve a name differently when we connect."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def fingerprint_of(certificate: bytes) -> str:
    """Returns `sha256:HEX` for a DER certificate, the digest that `openssl x509` prints."""
    return f"sha256:{hashlib.sha256(certificate).hexdigest()}"


def check_fingerprint(text: str) -> str:
    """Returns `sha256:HEX`, also for OpenSSL's capitals and colons. Raises ConfigError."""
    digits = text.strip().lower().removeprefix("sha256").lstrip("=").replace(":", "")
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise ConfigError(f"the fingerprint {text[:120]!r} must be sha256: and 64 hex digits")
    return f"sha256:{digits}"


def _from_serve_output(line: str | Mapping[str, Any]) -> str:
    try:
        fields = json.loads(line) if isinstance(line, str) else line
        address = join_address(*split_address(fields["address"]))
    except (KeyError, ValueError, RecursionError):
        raise ConfigError(f"{line!r:.200} is not a whole line of `harness serve`") from None
    if fields.get("plaintext") is True:
        address = f"plaintext://{address}"
    return f"{address}#{fields['fingerprint']}" if "fingerprint" in fields else address
