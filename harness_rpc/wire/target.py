"""Where a worker is, and how a client knows that it has reached that worker and no other.

| Written                      | Connection                                                    |
|------------------------------|---------------------------------------------------------------|
| `HOST:PORT`                  | in clear on loopback, elsewhere as `grpcs://`                 |
| `HOST:PORT#sha256:HEX`       | TLS, with that certificate alone                              |
| `grpcs://HOST:PORT`          | TLS, with a certificate for HOST from an authority we trust   |
| `plaintext://HOST:PORT`      | in clear                                                      |
"""

import hashlib
import ipaddress
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from harness_rpc.errors import ConfigError
from harness_rpc.wire.address import Address, join_address, split_address

# Any of the above, the line that `harness serve` prints (as text or parsed), or a host and a port.
AddressLike = Address | Mapping[str, Any]

_FORMS = re.compile(r"(?:(grpc|grpcs|plaintext)://)?([^#]*)(?:#(.*))?", re.IGNORECASE | re.DOTALL)


class Target(NamedTuple):
    host: str
    port: int
    tls: bool
    fingerprint: str = ""

    @classmethod
    def parse(cls, given: AddressLike) -> "Target":
        if isinstance(given, str):
            given = given.strip("\ufeff \t\r\n")
        if isinstance(given, Mapping) or (isinstance(given, str) and given.startswith("{")):
            given = _from_line(given)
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
    def place(self) -> str:
        return join_address(self.host, self.port)

    def __str__(self) -> str:
        """The shortest form that parses to this."""
        if self.fingerprint:
            return f"{self.place}#{self.fingerprint}"
        if self.tls != is_loopback(self.host):
            return self.place
        return f"{'grpcs' if self.tls else 'plaintext'}://{self.place}"


def is_loopback(host: str) -> bool:
    """By its spelling alone: what a name resolves to can change before it is dialled."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def fingerprint_of(certificate: bytes) -> str:
    """Of a certificate in DER, as `openssl x509 -fingerprint -sha256` works it out."""
    return f"sha256:{hashlib.sha256(certificate).hexdigest()}"


def check_fingerprint(text: str) -> str:
    """Takes OpenSSL's spelling too, in capitals with colons."""
    digits = text.strip().lower().removeprefix("sha256").lstrip("=").replace(":", "")
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise ConfigError(f"the fingerprint {text[:120]!r} must be sha256: and 64 hex digits")
    return f"sha256:{digits}"


def _from_line(line: str | Mapping[str, Any]) -> str:
    try:
        said = json.loads(line) if isinstance(line, str) else line
        place = join_address(*split_address(said["address"]))
    except (KeyError, ValueError, RecursionError):
        raise ConfigError(f"{line!r:.200} is not a whole line of `harness serve`") from None
    scheme = "plaintext://" * (said.get("plaintext") is True)
    return f"{scheme}{place}#{said['fingerprint']}" if "fingerprint" in said else scheme + place
