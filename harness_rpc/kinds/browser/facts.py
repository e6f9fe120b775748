"""A browser's keys in an embodiment."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, field

from harness_rpc.kinds.browser.origins import origin_pattern
from harness_rpc.kinds.screen.facts import InputLimits, ScreenFacts
from harness_rpc.v1 import profile_pb2


class BrowserLimits(InputLimits):
    allowed_origins: Annotated[list[str], Meta(max_length=1024)] = field(default_factory=list)


class BrowserFacts(ScreenFacts):
    known_features = (*ScreenFacts.known_features, "upload")

    shield: BrowserLimits = field(default_factory=BrowserLimits)

    def fill(self, profile: profile_pb2.Profile, given: Mapping[str, Any]) -> None:
        super().fill(profile, given)
        self.shield.fill(profile.browser.limits)
        origins = map(origin_pattern, self.shield.allowed_origins)
        profile.browser.allowed_origins.extend(map(str, origins))


FACTS = BrowserFacts
