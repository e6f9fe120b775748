"""A game's profile as agents read it: as a dict, and as lines of a model's prompt."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

from harness_rpc.kinds.base import ProfileDict
from harness_rpc.kinds.describing import pace_sentence, scalars
from harness_rpc.v1 import profile_pb2


def describe(profile: profile_pb2.Profile) -> dict[str, Any]:
    game = profile.game
    return {
        "controls": {"keys": game.keys[:], "buttons": game.buttons[:]},
        "channels": {channel.name: channel.controls[:] for channel in game.channels},
        "shield": {"fairness": scalars(game.fairness)},
    }


def control_names(profile: ProfileDict) -> list[str]:
    """A game's keys and buttons, as skills take them."""
    controls = profile["controls"]
    return [*controls["keys"], *(f"button:{name}" for name in controls["buttons"])]


def channel_control(name: str, keys: Sequence[str]) -> tuple[str, str]:
    """The command's field and the control that an entry of a channel stands for."""
    if name in ("dx", "dy"):
        return name, name
    return ("keys", name) if name in keys else ("buttons", name.removeprefix("button:"))


def periods_in_a_second(hertz: float) -> int:
    """How many periods in a row begin within one second: the window of the press rate."""
    return math.ceil(hertz - 1e-9)


def prompt(profile: ProfileDict) -> Iterator[str]:
    yield pace_sentence(profile)
    caps = profile["shield"]["fairness"]
    yield f"Controls: {json.dumps(control_names(profile), ensure_ascii=False)}"
    yield (
        f"At most {caps['max_keys_down']} keys can be down at once. More than "
        f"{caps['max_presses_per_second']} presses a second, or more than {caps['max_turn_px']} "
        "pixels of mouse motion a period, just take longer."
    )
