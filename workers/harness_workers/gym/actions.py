"""Maps a kind's commands to the actions of a Gymnasium action space."""

import math
from typing import Any

import numpy as np
from gymnasium import Env, spaces

from harness_rpc import ConfigError

# The widest range that a profile takes, for a Box with no bounds.
_MAX_BOUND = 1e30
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


class _FloatVector:
    """An action space offered as a robot's vector of floats."""

    def __init__(self, space: Any, *bounds: Any) -> None:
        self._space = space
        low, high = (np.ravel(end).astype(float).clip(-_MAX_BOUND, _MAX_BOUND) for end in bounds)
        # No tolerance: most environments would clip the excess in silence.
        shield = {"joint_limit_tolerance_rad": 0}
        self.facts = {"kind": "robot", "action_low": low, "action_high": high, "shield": shield}

    def action(self, command: Any) -> Any:
        return command.astype(self._space.dtype).reshape(self._space.shape)[()]


class _IntegerVector(_FloatVector):
    """A vector whose values must be whole numbers."""

    def check_command(self, command: Any) -> list[dict[str, Any]]:
        reason = {"check": "shape", "limit": None}
        return [
            reason | {"got": value, "message": f"action[{index}] must be whole"}
            for index, value in enumerate(command.tolist())
            if not value.is_integer()
        ]


# Each has `action(command)`, and `facts`: the part of the profile that describes its commands.
ActionMapping = _DiscreteKeys | _MultiBinaryKeys | _MultiDiscreteKeys | _FloatVector


def action_mapping(env: Env[Any, Any], control_hz: float) -> ActionMapping:
    """A discrete space becomes a game's keys if it fits a game's limits, and else a vector."""

    def fit(keys: Any, at_once: int) -> bool:
        presses = at_once * math.ceil(control_hz)
        return bool(keys <= _KEYS and at_once <= _KEYS_DOWN and presses <= _PRESSES_A_SECOND)

    match space := env.action_space:
        case spaces.Discrete():
            if fit(space.n, 1):
                return _DiscreteKeys(env, space, control_hz)
            return _IntegerVector(space, space.start, space.start + (space.n - 1))
        case spaces.MultiBinary():
            if fit(count := math.prod(space.shape), count):
                return _MultiBinaryKeys(space, control_hz)
            return _IntegerVector(space, np.zeros(count), np.ones(count))
        case spaces.MultiDiscrete():
            if fit(space.nvec.sum(), space.nvec.size):
                return _MultiDiscreteKeys(space, control_hz)
            return _IntegerVector(space, space.start, space.start + (space.nvec - 1))
        case spaces.Box():
            vector = _FloatVector if np.issubdtype(space.dtype, np.floating) else _IntegerVector
            return vector(space, space.low, space.high)
    raise ConfigError(
        f"its actions are a {type(space).__name__}; "
        "wrap it so that they are a Discrete, MultiBinary, MultiDiscrete or Box"
    )
