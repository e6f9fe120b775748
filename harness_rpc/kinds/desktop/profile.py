"""A desktop's profile as agents read it: as a dict, and as lines of a model's prompt."""

from collections.abc import Iterator
from typing import Any

from harness_rpc.kinds.base import ProfileDict
from harness_rpc.kinds.describing import scalars
from harness_rpc.kinds.screen.profile import screen_prompt
from harness_rpc.v1 import profile_pb2


def describe(profile: profile_pb2.Profile) -> dict[str, Any]:
    return {"apps": profile.desktop.apps[:], "shield": scalars(profile.desktop.limits)}


def prompt(profile: ProfileDict) -> Iterator[str]:
    apps = ", ".join(profile["apps"])
    return screen_prompt(profile, [f"Programs that you can launch: {apps}."] if apps else [])
