"""What to serve, and where."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class ServerSettings:
    """What a worker's process is told as it starts."""

    factory: str
    folder: str  # where the factory's module is looked for first
    options: dict[str, Any] = field(default_factory=dict)
    embodiment: str | None = None  # a file
    host: str = "127.0.0.1"
    port: int = 0
    http: bool = False  # the HTTP API, in place of gRPC and the lane
    tls_cert: str = ""  # a file; with none, the port speaks in clear
    tls_key: str = ""
    fingerprint: str = ""
    token: str = field(default="", repr=False)
    exit_with_stdin: bool = False
    record_socket: int | None = None  # a socket on which the launcher sends open files
    envs: int = 1  # how many environments its batches may have in all
    path: list[str] = field(default_factory=list)  # further places to import from

    @property
    def embodiment_file(self) -> Path | None:
        return Path(self.embodiment) if self.embodiment else None
