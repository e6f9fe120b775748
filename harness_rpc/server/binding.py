"""Where a server may listen."""

import ipaddress
import socket

from harness_rpc.addresses import join_address
from harness_rpc.errors import ConfigError


def choose_host(host: str, port: int, has_token: bool) -> str:
    """Resolves `host` to one address. gRPC would try them all, and hide that some were busy."""
    if not 0 <= port <= 65535:
        raise ConfigError(f"the port is {port}; it must be from 0 to 65535")
    try:
        found = socket.getaddrinfo(host.strip("[]") or "0.0.0.0", None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"the host {host!r} has no address: {error}") from None
    address = str(min(found)[4][0])
    if not has_token and not ipaddress.ip_address(address).is_loopback:
        raise ConfigError(
            f"the host {host!r} can be reached from other machines, so it needs a token: "
            "set HARNESS_WORKER_TOKEN"
        )
    return address


def advertised(host: str) -> str:
    """The host for clients to connect to: this machine's name in place of 0.0.0.0."""
    return socket.gethostname() if ipaddress.ip_address(host).is_unspecified else host


def cannot_listen(host: str, port: int) -> ConfigError:
    return ConfigError(
        f"can't listen on {join_address(host, port)}: the port is taken or forbidden, or the host "
        "is not this machine (--port 0 takes a free port)"
    )
