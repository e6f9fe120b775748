"""Snapshots of the environments that Gymnasium and ale-py ship, whose state we can find."""

from collections.abc import Iterator
from copy import copy, deepcopy
from importlib import import_module
from typing import Any

import gymnasium
import numpy as np

_MODULES = (
    "gymnasium.envs.classic_control.",
    "gymnasium.envs.toy_text.",
    "gymnasium.envs.mujoco.",
    "gymnasium.wrappers.common",
    "ale_py.env",
)
_PLAIN = (type(None), int, float, str, np.generic, np.ndarray, np.random.Generator)


def is_built_in(env: gymnasium.Env[Any, Any]) -> bool:
    """Whether the environment and all its wrappers come from Gymnasium or ale-py."""
    return all(type(layer).__module__.startswith(_MODULES) for layer in _layers(env))


def can_share_process(env: gymnasium.Env[Any, Any]) -> bool:
    """Whether it is known to keep nothing in globals, as are all of Gymnasium's wrappers."""
    modules = (*_MODULES, "gymnasium.wrappers.")
    return all(type(layer).__module__.startswith(modules) for layer in _layers(env))


def can_be_saved(env: gymnasium.Env[Any, Any]) -> bool:
    """Excludes Atari with sticky actions: a saved game forgets the last action."""
    ale = getattr(env.unwrapped, "ale", None)
    return is_built_in(env) and not (ale and ale.getFloat("repeat_action_probability"))


class EnvSnapshot:
    """An environment's state. `deepcopy` won't do: it rebuilds most of them at their start."""

    def __init__(self, env: Any) -> None:
        self._values = [
            deepcopy({name: value for name, value in vars(layer).items() if _is_plain(value)})
            for layer in _layers(env)
        ]
        # All of MuJoCo's data, as rewards read poses that the step before worked out.
        self._data = copy(getattr(env.unwrapped, "data", None))
        ale = getattr(env.unwrapped, "ale", None)
        self._game = ale and ale.cloneState(include_rng=True)

    def __deepcopy__(self, _: object) -> "EnvSnapshot":
        return self  # it never changes

    def restore(self, env: Any) -> None:
        for layer, values in zip(_layers(env), self._values, strict=True):
            vars(layer).update(deepcopy(values))
        inner = env.unwrapped
        if self._data is not None:
            import_module("mujoco").mj_copyData(inner.data, inner.model, self._data)
        if self._game is not None:
            inner.ale.restoreState(self._game)


def _layers(env: gymnasium.Env[Any, Any]) -> Iterator[gymnasium.Env[Any, Any]]:
    if not isinstance(env, gymnasium.wrappers.PassiveEnvChecker):  # it is no part of an episode
        yield env
    if isinstance(env, gymnasium.Wrapper):
        yield from _layers(env.env)


def _is_plain(value: object) -> bool:
    """Whether a value is plain data. Others, such as a space, don't change in an episode."""
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, _PLAIN)
