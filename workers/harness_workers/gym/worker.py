"""A Gymnasium environment as a game or a robot. Its rewards and `info` never reach the agent."""

import math
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any, cast

from harness_rpc import BadRequest, ConfigError, MissingDependency
from harness_rpc.adapters.gymnasium.spaces import describe_space, is_picture

from .controls import controls_of
from .hooks import DEFAULT_ID

# isort: split
import gymnasium  # only now, as the adapter says how to install it

# As a seed, this goes on with the environment's own random numbers, like Gymnasium's None.
NO_SEED = -1
DEFAULT_HZ = 30


class Gym:
    def __init__(
        self, id: str, arguments: dict[str, Any], render: bool, success_reward: float | None
    ) -> None:
        self._id = id
        self._env = env = _make(id, arguments)
        space = env.observation_space
        parts = space.items() if isinstance(space, gymnasium.spaces.Dict) else ()
        self._pictures = [key for key, part in parts if is_picture(part)]
        self._is_picture = is_picture(space)
        drawable = "rgb_array" in env.metadata.get("render_modes", ())
        self._renders = render and drawable and not (self._is_picture or self._pictures)
        if self._renders:
            env.close()
            self._env = env = _make(id, arguments | {"render_mode": "rgb_array"})
            env.reset(seed=0)
            env.render()  # a missing library or a broken driver shows before we are ready
        seconds = getattr(env.unwrapped, "dt", None)
        self._hz = 1 / seconds if seconds else env.metadata.get("render_fps") or DEFAULT_HZ
        self._controls = controls_of(env, self._hz)
        self.check_command = getattr(self._controls, "check_command", None)
        # MuJoCo's counts of its warnings, if this is one of its environments.
        self._warnings = getattr(getattr(env.unwrapped, "data", None), "warning", None)
        assert env.spec
        self._step_limit = env.spec.max_episode_steps
        self._goal = env.spec.reward_threshold if success_reward is None else success_reward

    def profile(self) -> dict[str, Any]:
        return self._controls.facts | {
            "name": self._id,
            "control_hz": self._hz,
            "step_limit": self._step_limit,
            "cameras": ["screen"] if self._is_picture or self._renders else self._pictures,
            "action_space": describe_space(self._env.action_space),
            "observation_space": describe_space(self._env.observation_space),
            "no_seed": NO_SEED,
        }

    def reset(self, task: str | None = None, seed: int = 0) -> dict[str, str]:
        if task not in (None, self._id):
            raise BadRequest(f"this worker serves {self._id}; for {task} start one with that id")
        if seed < NO_SEED:
            raise BadRequest(f"the seed is {seed}; Gymnasium takes no negative one")
        self._observation, _ = self._env.reset(seed=None if seed == NO_SEED else seed)
        self._reward, self._terminated, self._truncated = 0.0, False, False
        return {"instruction": f"Earn as much reward as you can in {self._id}."}

    def tick(self, command: Any) -> dict[str, float]:
        step = self._env.step(self._controls.action(command))
        if self._warnings is not None and self._diverged():
            raise FloatingPointError("the simulation diverged")
        self._observation, reward, self._terminated, self._truncated, _ = step
        self._reward += (reward := float(reward))
        return {"reward": reward}

    def state(self) -> dict[str, Any]:
        state: dict[str, Any] = {"ended": bool(self._terminated or self._truncated)}
        if self._pictures:
            parts = self._observation.items()
            state["observation"] = {key: part for key, part in parts if key not in self._pictures}
        elif not self._is_picture:
            state["observation"] = self._observation
        return state

    def observe(self) -> dict[str, Any]:
        if self._is_picture:
            return {"images": {"screen": self._observation}}
        if self._renders:
            return {"images": {"screen": self._env.render()}}
        return {"images": {key: self._observation[key] for key in self._pictures}}

    def outcome(self) -> dict[str, Any]:
        # Where each step costs reward, stopping early must not count as doing well.
        finished = bool(self._terminated or self._truncated)
        if self._goal is None:
            reason = "no reward counts as a success here; set the option success_reward"
        else:
            ending = "finished" if finished else "stopped early"
            reason = f"{ending} with a reward of {self._reward:g}; a success needs {self._goal:g}"
        return {
            "success": finished and self._goal is not None and self._reward >= self._goal,
            "reward": self._reward,
            "reason": reason,
            "truncated": not self._terminated,
        }

    def close(self) -> None:
        self._env.close()

    def _diverged(self) -> bool:
        """MuJoCo itself starts over without a word, which would pass for a result."""
        kinds, counts = import_module("mujoco").mjtWarning, cast(Any, self._warnings)
        bad = (kinds.mjWARN_BADQPOS, kinds.mjWARN_BADQVEL, kinds.mjWARN_BADQACC)
        return any(counts[kind].number for kind in bad)


def _make(id: str, arguments: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    if id not in gymnasium.registry:
        with suppress(ImportError):  # importing it registers the Atari games
            ale = import_module("ale_py")
            ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
    return gymnasium.make(id, **arguments)


def create_environment(
    id: str = DEFAULT_ID,
    arguments: dict[str, Any] | None = None,
    render: bool = True,
    success_reward: float | None = None,
) -> Gym:
    is_number = type(success_reward) in (int, float) and math.isfinite(success_reward or 0)
    for name, value, right, wanted in (
        ("id", id, isinstance(id, str), "text"),
        ("arguments", arguments, isinstance(arguments, dict | None), "a table"),
        ("render", render, isinstance(render, bool), "true or false"),
        ("success_reward", success_reward, is_number or success_reward is None, "a number"),
    ):
        if not right:
            raise ConfigError(f"gym: {name} must be {wanted}, not {value!r}")
    # By default pygame's and MuJoCo's environments would look for a screen.
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    if sys.platform == "linux":
        os.environ.setdefault("MUJOCO_GL", "egl")
    try:
        return Gym(id, arguments or {}, render, success_reward)
    except gymnasium.error.DependencyNotInstalled as error:
        raise MissingDependency(f"{id}: {error}") from error
    except (gymnasium.error.Error, ConfigError, ModuleNotFoundError) as error:
        raise ConfigError(f"{id}: {error}") from error
