"""Plays a record again: to a new worker, or into a video. Each name loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness_rpc.replay.comparing import Difference as Difference
    from harness_rpc.replay.comparing import replay as replay
    from harness_rpc.replay.origin import launch_for as launch_for
    from harness_rpc.replay.video import write_video as write_video
else:
    _MODULES = {
        "Difference": "comparing",
        "replay": "comparing",
        "launch_for": "origin",
        "write_video": "video",
    }
    __all__ = list(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
