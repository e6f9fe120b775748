"""The bench's options, and the environment that they describe."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pkgutil import resolve_name
from typing import Any

import gymnasium

from harness_rpc import ConfigError, suggest

from .success import SuccessAt


@dataclass(frozen=True)
class GymOptions:
    """The options for one task. bench.toml says what each means."""

    id: str
    arguments: dict[str, Any] | None = None
    render: bool = True
    success_reward: float | None = None
    shares_process: bool | None = None
    success_at: SuccessAt | None = None
    wrappers: list[Any] | None = None
    native: bool = False

    def __post_init__(self) -> None:
        reward, flag = self.success_reward, "true or false"
        is_number = type(reward) in (int, float) and math.isfinite(reward or 0)
        for name, right, wanted in (
            ("id", isinstance(self.id, str), "text"),
            ("arguments", isinstance(self.arguments, dict | None), "a table"),
            ("render", isinstance(self.render, bool), flag),
            ("success_reward", is_number or reward is None, "a number"),
            ("success_at", self.success_at in (None, "any", "last"), '"any" or "last"'),
            ("shares_process", self.shares_process in (None, True, False), flag),
            ("wrappers", isinstance(self.wrappers, list | None), "a list"),
            ("native", isinstance(self.native, bool), flag),
        ):
            if not right:
                raise ConfigError(f"gym: {name} must be {wanted}, not {getattr(self, name)!r}")


def options_for(common: GymOptions, tasks: object) -> GymOptions:
    """Lays the task's own options over the common ones. Their `arguments` are merged."""
    tasks = {} if tasks is None else tasks
    if not isinstance(tasks, dict) or not all(isinstance(own, dict) for own in tasks.values()):
        raise ConfigError(f"gym: tasks must be a table with a table for each task, not {tasks!r}")
    for task, own in tasks.items():
        for key in own.keys() - vars(common).keys():
            raise ConfigError(f"gym: tasks.{task} has no {key!r}; {suggest(key, vars(common))}")
    options = replace(common, **tasks.get(common.id, {}))
    return replace(options, arguments=(common.arguments or {}) | (options.arguments or {}))


def make(options: GymOptions, draw: bool) -> gymnasium.Env[Any, Any]:
    _register(options.id)
    arguments = dict(options.arguments or {})
    if draw:
        arguments["render_mode"] = "rgb_array"
    env: gymnasium.Env[Any, Any] = _wrapped(gymnasium.make(options.id, **arguments), options)
    return env


def make_vector(options: GymOptions, num_envs: int) -> Any:
    _register(options.id)
    name = options.id.rpartition(":")[2]
    if gymnasium.spec(name).vector_entry_point is None:
        raise ConfigError("it has no vector of its own; leave out the option native")
    vector = gymnasium.make_vec(name, num_envs, "vector_entry_point", **options.arguments or {})
    return _wrapped(vector, options)


def _register(id: str) -> None:
    if ":" in id:
        import_module(id.partition(":")[0])
    if "mujoco" in str(getattr(gymnasium.registry.get(id), "entry_point", "")):
        import_module("harness_workers.robot.engine")  # or MuJoCo logs into the current folder
    if id not in gymnasium.registry:
        with suppress(ImportError):  # importing it registers the Atari games
            ale = import_module("ale_py")
            ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)


def _wrapped(env: Any, options: GymOptions) -> Any:
    for entry in options.wrappers or ():
        table = entry if isinstance(entry, dict) else {"name": entry}
        name, arguments = table.get("name"), table.get("arguments", {})
        if not isinstance(name, str) or table.keys() - {"name", "arguments"}:
            raise ConfigError(f"a wrapper is a name, or a table of name and arguments: {entry!r}")
        try:
            wrapper = resolve_name(name if ":" in name else f"gymnasium.wrappers:{name}")
            env = wrapper(env, **arguments)
        except (AttributeError, TypeError, ValueError) as error:
            raise ConfigError(f"the wrapper {name}: {error}") from error
    return env
