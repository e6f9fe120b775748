"""The keys that a desktop and a browser share in an embodiment."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct, field

from harness_rpc.kinds.facts import Facts, Names, distinct
from harness_rpc.kinds.screen.features import INPUT_FEATURES
from harness_rpc.suggestions import suggest
from harness_rpc.v1 import desktop_pb2, profile_pb2


class InputLimits(Struct):
    max_drag_ms: Annotated[int, Meta(ge=100, le=600_000)] = 5000
    max_scroll: Annotated[int, Meta(ge=1, le=10_000)] = 50
    max_text_chars: Annotated[int, Meta(ge=1, le=100_000)] = 2000
    max_keys: Annotated[int, Meta(ge=1, le=16)] = 4
    max_wait_ms: Annotated[int, Meta(ge=1, le=600_000)] = 10_000
    unicode_text: bool = True

    def fill(self, limits: desktop_pb2.InputLimits) -> None:
        for name in InputLimits.__struct_fields__:
            setattr(limits, name, getattr(self, name))


class ScreenFacts(Facts):
    default_control_hz = 10
    subsets: ClassVar[tuple[str, ...]] = ("input_features",)
    shield_shorthands = ("allowed_origins", "unicode_text")
    known_features: ClassVar[tuple[str, ...]] = (*INPUT_FEATURES, "answer")

    input_features: Names = field(default_factory=list)

    def fill(self, profile: profile_pb2.Profile, given: Mapping[str, Any]) -> None:
        super().fill(profile, given)
        if self.screen is None:
            raise ValueError("missing key 'screen'")
        for name in distinct("input_features", self.input_features):
            if name not in self.known_features:
                hint = suggest(name, self.known_features)
                raise ValueError(f"{name!r} in 'input_features' is not a feature; {hint}")
            profile.input_features.append(name)
