"""A desktop's keys in an embodiment."""

from collections.abc import Mapping
from typing import Any

from msgspec import field

from harness_rpc.kinds.facts import Names, distinct
from harness_rpc.kinds.screen.facts import InputLimits, ScreenFacts
from harness_rpc.v1 import profile_pb2


class DesktopFacts(ScreenFacts):
    subsets = (*ScreenFacts.subsets, "apps")

    apps: Names = field(default_factory=list)
    shield: InputLimits = field(default_factory=InputLimits)

    def fill(self, profile: profile_pb2.Profile, given: Mapping[str, Any]) -> None:
        super().fill(profile, given)
        self.shield.fill(profile.desktop.limits)
        profile.desktop.apps.extend(distinct("apps", self.apps))


FACTS = DesktopFacts
