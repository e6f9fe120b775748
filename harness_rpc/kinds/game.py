"""The kind `game`: what is held for one control period, under three fairness caps."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from google.protobuf.unknown_fields import UnknownFieldSet

from harness_rpc._bounds import Fairness, Fault
from harness_rpc.kinds.base import Checked, Kind, World
from harness_rpc.kinds.reasons import Rejection, not_among, reason, show
from harness_rpc.kinds.values import (
    as_names,
    as_number,
    not_finite,
    or_malformed,
    tidy,
    wrong_form,
)
from harness_rpc.v1 import common_pb2, game_pb2, profile_pb2

FIELDS = ("keys", "buttons", "dx", "dy")
MAX_BYTES = 1 << 16


def channel_control(name: str, keys: Sequence[str]) -> tuple[str, str]:
    """The command's field and the control that an entry of a channel stands for."""
    if name in ("dx", "dy"):
        return name, name
    return ("keys", name) if name in keys else ("buttons", name.removeprefix("button:"))


def periods_in_a_second(hertz: float) -> int:
    """How many periods in a row begin within one second: the window of the press rate."""
    return math.ceil(hertz - 1e-9)


def _pack(command: Any, into: profile_pb2.Command) -> None:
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
        # One call in C proves that all of them are strings, and valid ones.
        if type(value) is list and "".join(value).isascii():
            return value
    except TypeError:
        pass
    return as_names(field, value)


def _plain(game: game_pb2.GameCommand) -> dict[str, Any]:
    dx, dy = game.dx, game.dy
    return {
        "keys": game.keys[:],
        "buttons": game.buttons[:],
        "dx": tidy(dx) if dx else 0,
        "dy": tidy(dy) if dy else 0,
    }


def _unpack(command: profile_pb2.Command) -> dict[str, Any] | None:
    return _plain(command.game) if command.HasField("game") else None


class GameShield:
    def __init__(self, profile: profile_pb2.Profile, world: World) -> None:
        self._game = game = profile.game
        self._fairness = Fairness(
            game.keys[:],
            game.buttons[:],
            game.fairness.max_keys_down,
            game.fairness.max_turn_px,
            game.fairness.max_presses_per_second,
            window=periods_in_a_second(profile.max_hz or 1 / profile.step_seconds),
        )

    def check(self, command: profile_pb2.Command, period: int) -> Checked:
        game = command.game
        if (
            not command.HasField("game")
            or command.ByteSize() > MAX_BYTES
            or UnknownFieldSet(command)
            or UnknownFieldSet(game)
        ) and (wrong := wrong_form(command, "game", "fields", MAX_BYTES)):
            return None, [wrong]
        plain = _plain(game)
        faults = self._fairness.check(
            plain["keys"], plain["buttons"], plain["dx"], plain["dy"], period
        )
        return plain, list(self._explain(faults, plain, period)) if faults else ()

    def commit(self, period: int) -> None:
        self._fairness.commit(period)

    def save(self) -> object:
        return self._fairness.save()

    def load(self, saved: Any) -> None:
        self._fairness.load(saved)

    @property
    def idle_command(self) -> dict[str, Any] | None:
        return _plain(game_pb2.GameCommand()) if self._fairness.holding else None

    def _explain(
        self, faults: int, plain: dict[str, Any], period: int
    ) -> Iterator[common_pb2.Reason]:
        caps = self._game.fairness
        for axis in ("dx", "dy"):
            if not math.isfinite(plain[axis]):
                yield not_finite(axis, plain[axis]).reason
        for fault, field in ((Fault.KEYS, "keys"), (Fault.BUTTONS, "buttons")):
            if faults & fault:
                yield _wrong_name(field, plain[field], getattr(self._game, field)[:])
        if faults & Fault.KEYS_DOWN:
            got, limit = len(plain["keys"]), caps.max_keys_down
            message = f"{got} keys are down; the limit is {limit} (max_keys_down)"
            yield reason("keys_down", got, limit, message)
        if faults & Fault.TURN:
            length, cap = tidy(math.hypot(plain["dx"], plain["dy"])), tidy(caps.max_turn_px)
            message = (
                f"the mouse moves {length:.10g} px in one period; the limit is {cap} (max_turn_px)"
            )
            yield reason("turn", length, cap, message)
        if faults & Fault.PRESS_RATE:
            got, limit = self._fairness.presses_with_pending(period), caps.max_presses_per_second
            message = (
                f"this makes {got} presses in one second; "
                f"the limit is {limit} (max_presses_per_second)"
            )
            yield reason("press_rate", got, limit, message)


def _wrong_name(field: str, names: list[str], known: list[str]) -> common_pb2.Reason:
    # Among any len(known) + 1 names, one is unknown or repeated.
    index, name = next((i, n) for i, n in enumerate(names) if n not in known or n in names[:i])
    if name in names[:index]:
        return reason(field, name, "each once", f"{show(name)} stands twice in {field}")
    return not_among(field, f"among this game's {field}", name, known).reason


GAME = Kind("game", live=False, pack=or_malformed(_pack), unpack=_unpack, shield=GameShield)
