"""A browser's profile as agents read it."""

from typing import Any

from harness_rpc.kinds.describing import scalars
from harness_rpc.v1 import profile_pb2


def describe(profile: profile_pb2.Profile) -> dict[str, Any]:
    origins = profile.browser.allowed_origins[:]
    return {"shield": scalars(profile.browser.limits) | {"allowed_origins": origins}}
