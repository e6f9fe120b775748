"""A worker's address, as `HOST:PORT`."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from harness_rpc.errors import ConfigError

Address = str | Sequence[str | int]

SERVING_PORTS: set[int] = set()
"""Those on which this process serves its worker. A browser keeps its pages away from them."""


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def split_address(address: Address) -> tuple[str, int]:
    """Takes `HOST:PORT`, or the pair that `harness serve` prints."""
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
