"""A browser's profile as agents read it: as a dict, and as lines of a model's prompt."""

from collections.abc import Iterator
from typing import Any

from harness_rpc.kinds.base import ProfileDict
from harness_rpc.kinds.describing import scalars
from harness_rpc.kinds.screen.profile import screen_prompt
from harness_rpc.v1 import profile_pb2


def describe(profile: profile_pb2.Profile) -> dict[str, Any]:
    origins = profile.browser.allowed_origins[:]
    return {"shield": scalars(profile.browser.limits) | {"allowed_origins": origins}}


def prompt(profile: ProfileDict) -> Iterator[str]:
    origins = ", ".join(["the task's own site", *profile["shield"]["allowed_origins"]])
    return screen_prompt(profile, [f"You can reach only: {origins}."])
