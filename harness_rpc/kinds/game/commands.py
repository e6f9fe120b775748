"""A game's commands: as messages, as captions, and those that `harness check` tries."""

import random
from collections.abc import Mapping
from typing import Any

from harness_rpc.kinds.base import ProfileDict
from harness_rpc.kinds.reasons import Rejection, not_among, show
from harness_rpc.kinds.values import as_names, as_number, int_if_whole, or_malformed
from harness_rpc.v1 import game_pb2, profile_pb2

FIELDS = ("keys", "buttons", "dx", "dy")


@or_malformed
def pack(command: object, into: profile_pb2.Command) -> None:
    if type(command) is not dict and not isinstance(command, Mapping):
        message = f"a game's command is a dict of {', '.join(FIELDS)}, not {show(command)}"
        raise Rejection("fields", command, FIELDS, message)
    game = into.game
    game.SetInParent()
    for name, value in command.items():
        if name == "keys":
            game.keys.extend(_names(name, value))
        elif name == "dx":
            game.dx = value if type(value) is float else as_number(name, value)
        elif name == "dy":
            game.dy = value if type(value) is float else as_number(name, value)
        elif name == "buttons":
            game.buttons.extend(_names(name, value))
        else:
            raise not_among("fields", "a field of a game's command", name, FIELDS)


def _names(field: str, value: object) -> list[str]:
    try:
        # Fast path: one join shows that all items are ASCII strings.
        if type(value) is list and "".join(value).isascii():
            return value
    except TypeError:
        pass
    return as_names(field, value)


def to_plain(game: game_pb2.GameCommand) -> dict[str, Any]:
    dx, dy = game.dx, game.dy
    return {
        "keys": game.keys[:],
        "buttons": game.buttons[:],
        "dx": int_if_whole(dx) if dx else 0,
        "dy": int_if_whole(dy) if dy else 0,
    }


def unpack(command: profile_pb2.Command) -> dict[str, Any] | None:
    return to_plain(command.game) if command.HasField("game") else None


def caption(command: Mapping[str, Any], target: object) -> str:
    held = [*command.get("keys", ()), *(f"{name} button" for name in command.get("buttons", ()))]
    moves = [f"{axis} {command[axis]:+.4g}" for axis in ("dx", "dy") if command.get(axis)]
    return "  ".join(filter(None, [" + ".join(held), *moves])) or "nothing held"


def idle_command(profile: ProfileDict, state: Mapping[str, Any]) -> object:
    return {}


def probe_commands(profile: ProfileDict, state: Mapping[str, Any], count: int) -> list[Any]:
    """Holds one key after another, so that every key comes up before any comes twice."""
    rng = random.Random(0)
    keys, buttons = profile["controls"]["keys"], profile["controls"]["buttons"]
    keys = rng.sample(keys, len(keys))
    caps = profile["shield"]["fairness"]
    hold = max(2, round(2 * profile["control_hz"] / caps["max_presses_per_second"]))
    reach = int(min(caps["max_turn_px"] / 2, 10))

    def command(turn: int) -> dict[str, Any]:
        return {
            "keys": [keys[turn % len(keys)]] if keys else [],
            "buttons": [buttons[turn // 2 % len(buttons)]] if buttons and turn % 2 else [],
            "dx": rng.randint(-reach, reach),
            "dy": rng.randint(-reach, reach),
        }

    return [command(step // hold) for step in range(count)]
