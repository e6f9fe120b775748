"""A game's keys in an embodiment."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct, field
from msgspec.structs import asdict

from harness_rpc.kinds.facts import Facts, Name, Names, distinct
from harness_rpc.kinds.game.profile import channel_control
from harness_rpc.kinds.keys import BUTTONS, GAME_KEYS
from harness_rpc.suggestions import suggest
from harness_rpc.v1 import game_pb2, profile_pb2


class GameControls(Struct):
    keys: Names = []
    buttons: Names = []


class FairnessCaps(Struct):
    max_keys_down: Annotated[int, Meta(ge=1, le=100)] = 4
    max_turn_px: Annotated[float, Meta(ge=0, le=100_000)] = 400
    max_presses_per_second: Annotated[int, Meta(ge=1, le=10_000)] = 12


class GameLimits(Struct):
    fairness: FairnessCaps = field(default_factory=FairnessCaps)


class GameFacts(Facts):
    subsets = ("controls.keys", "controls.buttons")

    controls: GameControls | None = None
    channels: dict[Name, Names] = field(default_factory=dict)
    shield: GameLimits = field(default_factory=GameLimits)

    @staticmethod
    def respell(from_file: dict[str, Any], from_worker: dict[str, Any]) -> dict[str, Any]:
        """Controls match in any letter case: "W" in a file is the key `w`."""
        own = [name for names in from_worker.get("controls", {}).values() for name in names]
        standard = (*GAME_KEYS, *BUTTONS, *(f"button:{name}" for name in BUTTONS), "dx", "dy")
        spelling = {name.lower(): name for name in (*standard, *own)}
        from_file = dict(from_file)
        for key in {"controls", "channels"} & from_file.keys():
            from_file[key] = {
                part: [n if n in own else spelling.get(n.lower(), n) for n in names]
                for part, names in from_file[key].items()
            }
        return from_file

    def fill(self, profile: profile_pb2.Profile, given: Mapping[str, Any]) -> None:
        super().fill(profile, given)
        game = profile.game
        controls = self.controls or GameControls(list(GAME_KEYS), list(BUTTONS))
        game.keys.extend(distinct("controls.keys", controls.keys))
        game.buttons.extend(distinct("controls.buttons", controls.buttons))
        game.fairness.CopyFrom(game_pb2.Fairness(**asdict(self.shield.fairness)))
        for channel, names in self.channels.items():
            for name in names:
                command_field, control = channel_control(name, controls.keys)
                if command_field == "buttons" and control not in controls.buttons:
                    remedy = suggest(name, [*controls.keys, *controls.buttons, "dx", "dy"])
                    raise ValueError(f"{name!r} in 'channels.{channel}' is not a control; {remedy}")
            game.channels.add(name=channel, controls=distinct(f"channels.{channel}", names))


FACTS = GameFacts
