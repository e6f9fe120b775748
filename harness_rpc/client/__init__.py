"""The Python client. Its logic is written once, as coroutines; these are the blocking handles."""

from harness_rpc.client.blocking import Env, Worker, attach, connect, launch
from harness_rpc.client.replies import Snapshot, TickResult, View
from harness_rpc.wire.outcome import Outcome

__all__ = [
    "Env",
    "Outcome",
    "Snapshot",
    "TickResult",
    "View",
    "Worker",
    "attach",
    "connect",
    "launch",
]
