"""The ways to send a command to another process and get an RGB array back.

Each module has `connect(route, **settings)`, an async context manager that starts the environment's
process and yields `start`. `await start(scene)` begins that scene and gives `step`;
`await step(command)` gives the next frame. `route(port)` gives the port by which to reach a server.
"""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

from benchmarks.children import ROOT

JPEG_QUALITY = 90
BATCH = 32
# Has glibc keep freed buffers of a frame's size, as our own gRPC ends do. So each peer gets it.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}


@dataclass(frozen=True)
class Contender:
    title: str
    module: str
    settings: Mapping[str, object] = field(default_factory=dict)
    tuned: bool = True

    @property
    def ours(self) -> bool:
        return self.module == "ours"

    @property
    def variables(self) -> Mapping[str, str]:
        """Ours gets none: it is timed as users get it."""
        return KEEP_MEMORY if self.tuned and not self.ours else {}

    @property
    def lossless(self) -> bool:
        return self.settings.get("encoding") != "jpeg"

    @property
    def steps_per_call(self) -> int:
        return BATCH if self.settings.get("batched") else 1

    @property
    def python(self) -> str:
        own = self.module == "open_env"
        return str(ROOT / ".venv/openenv/bin/python") if own else sys.executable


def _ours(title: str, transport: str, **settings: object) -> Contender:
    return Contender(f"harness-rpc, {title}", "ours", {"transport": transport, **settings})


CONTENDERS = {
    "lane": _ours("lane", "lane"),
    "lane-in-place": _ours("lane, drawn in place", "lane", in_place=True),
    "lane-aio": _ours("lane, asyncio", "lane", asynchronous=True),
    "lane-batch": _ours(f"lane, ticks of {BATCH}", "lane", batched=True),
    "grpc": _ours("gRPC", "grpc"),
    "grpc-aio": _ours("gRPC, asyncio", "grpc", asynchronous=True),
    "grpc-jpeg": _ours("gRPC, JPEG", "grpc", encoding="jpeg"),
    "grpc-batch": _ours(f"gRPC, ticks of {BATCH}", "grpc", batched=True),
    "gym": Contender("Gymnasium async", "gym_async", {"copy": True}),
    "gym-no-copy": Contender("Gymnasium async, copy=False", "gym_async", {"copy": False}),
    "dm": Contender("dm_env_rpc, as it comes", "dm_rpc", {"encoding": "raw"}, tuned=False),
    "dm-malloc": Contender("dm_env_rpc, malloc tuned", "dm_rpc", {"encoding": "raw"}),
    "dm-zstd": Contender("dm_env_rpc, Zstandard", "dm_rpc", {"encoding": "zstd"}),
    "dm-jpeg": Contender("dm_env_rpc, JPEG", "dm_rpc", {"encoding": "jpeg"}),
    "openenv": Contender("OpenEnv", "open_env", {"encoding": "raw"}),
    "http": Contender("JSON over HTTP", "http_json", {"encoding": "raw"}),
    "http-jpeg": Contender("JSON over HTTP, JPEG", "http_json", {"encoding": "jpeg"}),
}
