"""`harness serve` in a child process."""

import contextlib
import json
import os
import secrets
from collections.abc import Iterator
from typing import NamedTuple

import harness_rpc
from benchmarks.children import child, read_line


class Served(NamedTuple):
    pid: int
    port: int
    fingerprint: str | None
    token: str

    def address(self, port: int | None = None) -> str:
        """`port` is that of a relay in front of it."""
        return f"127.0.0.1:{port or self.port}#{self.fingerprint}"

    def connect(self, port: int | None = None, transport: str = "grpc") -> harness_rpc.Worker:
        return harness_rpc.connect(self.address(port), self.token, transport=transport)


@contextlib.contextmanager
def served(
    *arguments: str | os.PathLike[str], tls: bool = True, token: str = ""
) -> Iterator[Served]:
    """With a token and, by default, TLS: as on another host."""
    token, flags = (
        token or secrets.token_hex(16),
        ["--port=0", "--exit-with-stdin", *["--tls"] * tls],
    )
    with child("harness_rpc", "serve", *flags, *arguments, HARNESS_WORKER_TOKEN=token) as process:
        line = json.loads(read_line(process))
        yield Served(process.pid, line["address"][1], line.get("fingerprint"), token)
