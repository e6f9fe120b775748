"""A game's shield: only its own controls, within the fairness caps."""

import math
from collections.abc import Iterator
from typing import Any

from google.protobuf.unknown_fields import UnknownFieldSet

from harness_rpc._bounds import Fairness, Fault
from harness_rpc.kinds.game.commands import to_plain
from harness_rpc.kinds.game.profile import periods_in_a_second
from harness_rpc.kinds.reasons import not_among, reason, show
from harness_rpc.kinds.shields import CheckResult, WorkerAccess
from harness_rpc.kinds.values import int_if_whole, not_finite, wrong_form
from harness_rpc.v1 import common_pb2, game_pb2, profile_pb2

MAX_BYTES = 1 << 16


class GameShield:
    """Puts into words what `Fairness`, in Cython, finds wrong with a command."""

    def __init__(self, profile: profile_pb2.Profile, worker: WorkerAccess) -> None:
        self._game = game = profile.game
        self._fairness = Fairness(
            game.keys[:],
            game.buttons[:],
            game.fairness.max_keys_down,
            game.fairness.max_turn_px,
            game.fairness.max_presses_per_second,
            window=periods_in_a_second(profile.max_hz or 1 / profile.step_seconds),
        )

    def check(self, command: profile_pb2.Command, period: int) -> CheckResult:
        game = command.game
        if (
            not command.HasField("game")
            or command.ByteSize() > MAX_BYTES
            or UnknownFieldSet(command)
            or UnknownFieldSet(game)
        ) and (wrong := wrong_form(command, "game", "fields", MAX_BYTES)):
            return None, [wrong]
        plain = to_plain(game)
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
        return to_plain(game_pb2.GameCommand()) if self._fairness.holding else None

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
            length = int_if_whole(math.hypot(plain["dx"], plain["dy"]))
            cap = int_if_whole(caps.max_turn_px)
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


SHIELD = GameShield
