"""Serve environments to agents, check every command, and score the runs.

Each name loads on first use, so that a process pays only for what it touches.
"""

from typing import TYPE_CHECKING

from harness_rpc.errors import *  # noqa: F403
from harness_rpc.lazy_names import lazy_names

__version__ = "0.2.0"

if TYPE_CHECKING:
    from harness_rpc import aio as aio
    from harness_rpc.client import Env as Env
    from harness_rpc.client import Outcome as Outcome
    from harness_rpc.client import Snapshot as Snapshot
    from harness_rpc.client import TickResult as TickResult
    from harness_rpc.client import View as View
    from harness_rpc.client import Worker as Worker
    from harness_rpc.client import attach as attach
    from harness_rpc.client import connect as connect
    from harness_rpc.client import launch as launch
    from harness_rpc.frames import EncodedImage as EncodedImage
    from harness_rpc.frames import Frame as Frame
    from harness_rpc.frames import Placement as Placement
    from harness_rpc.kinds import Reason as Reason
    from harness_rpc.records import Record as Record
    from harness_rpc.records import add_to_record as add_to_record
    from harness_rpc.records import open_record as open_record
else:
    _NAMES = {
        "aio": "",
        "client": "Env Outcome Snapshot TickResult View Worker attach connect launch",
        "frames": "EncodedImage Frame Placement",
        "kinds": "Reason",
        "records": "Record add_to_record open_record",
    }
    __getattr__, __dir__, _ = lazy_names(__name__, _NAMES)
