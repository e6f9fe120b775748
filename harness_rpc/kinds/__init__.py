"""The four kinds of environment: each one's commands, calls and shield."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness_rpc.errors import Unsupported
from harness_rpc.kinds.base import Call, Kind, Shield, World
from harness_rpc.kinds.describing import profile_dict
from harness_rpc.kinds.game import GAME, channel_control
from harness_rpc.kinds.keys import BUTTONS, GAME_KEYS, KEYS
from harness_rpc.kinds.origins import origin_allowed, origin_of, origin_pattern
from harness_rpc.kinds.reasons import Reason
from harness_rpc.kinds.robot import ROBOT
from harness_rpc.kinds.screens import BROWSER, DESKTOP
from harness_rpc.v1 import profile_pb2

__all__ = [
    "BUTTONS",
    "GAME_KEYS",
    "KEYS",
    "KINDS",
    "Call",
    "Kind",
    "Reason",
    "Shield",
    "World",
    "build_profile",
    "channel_control",
    "kind_of",
    "origin_allowed",
    "origin_of",
    "origin_pattern",
    "profile_dict",
]

KINDS: dict[str, Kind] = {kind.name: kind for kind in (GAME, DESKTOP, BROWSER, ROBOT)}


def kind_of(profile: profile_pb2.Profile) -> Kind:
    name = profile.WhichOneof("kind")
    if name is None:
        raise Unsupported(f"the worker's kind is none of those known here: {', '.join(KINDS)}")
    return KINDS[name]


def build_profile(
    worker_profile: Mapping[str, Any], embodiment: Path | None, calls: Sequence[str]
) -> profile_pb2.Profile:
    """Merges a worker's `profile()` with its embodiment file. Raises ConfigError.

    `calls` are the optional calls that the worker has.
    """
    # Clients never get here, so they never pay for importing msgspec.
    from harness_rpc.kinds.merging import merge
    from harness_rpc.kinds.profiles import make_profile

    return make_profile(merge(worker_profile, embodiment), calls)
