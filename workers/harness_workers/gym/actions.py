"""Maps a kind's commands to the actions of a Gymnasium action space."""

import math
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from gymnasium import Env, Space, spaces

from harness_rpc.adapters.gymnasium import describe_space
from harness_rpc.wire.spaces import Leaf, leaves, nest, rounding_tolerance

# The widest range that a profile takes, for a Box with no bounds.
_MAX_BOUND = 1e30
_NUMBERS = 4096  # the most that a robot's profile takes
# The limits of a game's profile.
_KEYS, _KEYS_DOWN, _PRESSES_A_SECOND = 512, 100, 10_000


class _KeyActions:
    """An action space offered as a game's keys."""

    def __init__(self, keys: list[str], at_once: int, control_hz: float) -> None:
        self._index = {key: index for index, key in enumerate(keys)}
        # The environment's own rules hold, so any sequence of its actions passes.
        presses = at_once * math.ceil(control_hz)
        fairness = {"max_keys_down": at_once, "max_turn_px": 0, "max_presses_per_second": presses}
        self.facts = {
            "kind": "game",
            "controls": {"keys": keys, "buttons": []},
            "shield": {"fairness": fairness},
        }


class _DiscreteKeys(_KeyActions):
    """A Discrete space: one key for each action. No key means the first, Atari's NOOP."""

    def __init__(self, env: Env[Any, Any], space: "spaces.Discrete[Any]", hz: float) -> None:
        self._first = int(space.start)
        meanings: list[str] = getattr(env.unwrapped, "get_action_meanings", list)()
        keys = [str(meaning).lower() for meaning in meanings]
        if len(set(keys)) != space.n:
            keys = [str(self._first + index) for index in range(space.n)]
        super().__init__(keys, 1, hz)

    def action(self, command: Any) -> int:
        keys = command["keys"]
        return self._first + self._index[keys[0]] if keys else self._first


class _MultiBinaryKeys(_KeyActions):
    """A MultiBinary space: one key for each element."""

    def __init__(self, space: spaces.MultiBinary, hz: float) -> None:
        self._space, count = space, math.prod(space.shape)
        super().__init__(list(map(str, range(count))), count, hz)

    def action(self, command: Any) -> Any:
        action = np.zeros(self._space.shape, self._space.dtype)
        action.flat[[self._index[key] for key in command["keys"]]] = 1
        return action


class _MultiDiscreteKeys(_KeyActions):
    """A MultiDiscrete space: the key `1=4` sets element 1 to 4. Others get their lowest value."""

    def __init__(self, space: "spaces.MultiDiscrete[Any]", hz: float) -> None:
        self._lowest = space.start
        self._settings = {
            f"{index}={value}": (index, value)
            for index, first in enumerate(space.start.flat)
            for value in range(first, first + space.nvec.flat[index])
        }
        super().__init__(list(self._settings), space.nvec.size, hz)

    def check_command(self, command: Any) -> list[dict[str, Any]]:
        keys = command["keys"]
        if len({self._settings[key][0] for key in keys}) == len(keys):
            return []
        message = f"{keys} give one number two values"
        return [{"check": "keys", "got": keys, "limit": 1, "message": message}]

    def action(self, command: Any) -> Any:
        action = self._lowest.copy()
        for index, value in map(self._settings.__getitem__, command["keys"]):
            action.flat[index] = value
        return action


class _Vector:
    """An action space offered as a robot's flat vector: the numbers of each part in turn."""

    def __init__(self, space: Space[Any]) -> None:
        self._space = describe_space(space)
        self._leaves = list(leaves(self._space))
        bounds = [leaf.bounds() for leaf in self._leaves]
        sizes = [len(low) for low, _ in bounds]
        self._slices = [slice(*ends) for ends in pairwise([0, *accumulate(sizes)])]
        self._whole = np.repeat([not _is_float(leaf) for leaf in self._leaves], sizes)
        low, high = (
            np.concatenate(e).clip(-_MAX_BOUND, _MAX_BOUND) for e in zip(*bounds, strict=True)
        )
        # Only rounding is excused: most environments would clip any excess in silence.
        tolerance = rounding_tolerance(low[~self._whole], high[~self._whole])
        shield = {"joint_limit_tolerance_rad": tolerance}
        self.facts = {"kind": "robot", "action_low": low, "action_high": high, "shield": shield}
        self.check_command = self._check_whole if self._whole.any() else None

    def action(self, command: Any) -> Any:
        parts = (command[where] for where in self._slices)
        return nest(self._space, map(_element, self._leaves, parts))

    def _check_whole(self, command: Any) -> list[dict[str, Any]]:
        reason = {"check": "shape", "limit": None}
        return [
            reason | {"got": command[index], "message": f"action[{index}] must be whole"}
            for index in np.flatnonzero(self._whole & (command != np.round(command)))
        ]


class _NoCommands:
    """An action space that no command can stand for. Only a trainer's batch can act in it."""

    def __init__(self) -> None:
        self.facts = {"kind": "robot", "action_low": [0], "action_high": [0]}

    def check_command(self, command: Any) -> list[dict[str, Any]]:
        message = f"no vector of {_NUMBERS} numbers holds this environment's actions; use WorkerEnv"
        return [{"check": "shape", "got": None, "limit": _NUMBERS, "message": message}]

    def action(self, command: Any) -> Any:
        raise AssertionError("check_command passes nothing")


def _is_float(leaf: Leaf) -> bool:
    return leaf.dtype is not None and leaf.dtype.kind == "f"


def _element(leaf: Leaf, numbers: Any) -> Any:
    if leaf.dtype is None:  # a text, whose numbers are places in its charset, or else -1
        return "".join(leaf.space["charset"][int(number)] for number in numbers if number >= 0)
    return numbers.astype(leaf.dtype).reshape(leaf.shape)[()]


# Each has `action(command)`, and `facts`: the part of the profile that describes its commands.
ActionMapping = _DiscreteKeys | _MultiBinaryKeys | _MultiDiscreteKeys | _Vector | _NoCommands


def action_mapping(env: Any, space: Space[Any], control_hz: float) -> ActionMapping:
    """A discrete space becomes a game's keys if it fits a game's limits, and else a vector."""

    def fit(keys: Any, at_once: int) -> bool:
        presses = at_once * math.ceil(control_hz)
        return bool(keys <= _KEYS and at_once <= _KEYS_DOWN and presses <= _PRESSES_A_SECOND)

    match space:
        case spaces.Discrete() if fit(space.n, 1):
            return _DiscreteKeys(env, space, control_hz)
        case spaces.MultiBinary() if fit(math.prod(space.shape), math.prod(space.shape)):
            return _MultiBinaryKeys(space, control_hz)
        case spaces.MultiDiscrete() if fit(space.nvec.sum(), space.nvec.size):
            return _MultiDiscreteKeys(space, control_hz)
    sizes = [leaf.size for leaf in leaves(describe_space(space))]
    return _Vector(space) if 0 < sum(sizes) <= _NUMBERS else _NoCommands()
