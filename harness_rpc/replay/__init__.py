"""Plays a record again: to a new worker, or into a video. Each name loads on first use."""

from typing import TYPE_CHECKING

from harness_rpc.lazy_names import lazy_names

if TYPE_CHECKING:
    from harness_rpc.replay.comparing import Difference as Difference
    from harness_rpc.replay.comparing import replay as replay
    from harness_rpc.replay.origin import launch_for as launch_for
    from harness_rpc.replay.video import write_video as write_video
else:
    _NAMES = {
        "comparing": "Difference replay",
        "origin": "launch_for",
        "video": "write_video",
    }
    __getattr__, __dir__, __all__ = lazy_names(__name__, _NAMES)
