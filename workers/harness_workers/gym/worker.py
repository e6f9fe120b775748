"""A Gymnasium environment as a game or a robot. Its rewards and `info` never reach the agent."""

import math
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from numbers import Real
from typing import Any

from harness_rpc import BadRequest, ConfigError, MissingDependency
from harness_rpc.adapters.gymnasium import ObservationPacker, describe_space

from .actions import action_mapping
from .hooks import DEFAULT_ID
from .snapshots import EnvSnapshot, can_be_saved, is_built_in
from .success import SuccessAt, SuccessRule

# isort: split
import gymnasium  # only now, as the adapter says how to install it

# As a seed, this goes on with the environment's own random numbers, like Gymnasium's None.
NO_SEED = -1
DEFAULT_HZ = 30


@dataclass
class GymEpisode:
    """An episode's last observation, total reward and ending."""

    observation: Any
    success: SuccessRule
    raw: bool  # large arrays travel as images of their bytes, and not in the state
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False


class GymWorker:
    """A worker for one Gymnasium environment."""

    def __init__(
        self,
        id: str,
        arguments: dict[str, Any],
        render: bool,
        success: SuccessRule,
        shares_process: bool | None,
    ) -> None:
        self._id = id
        self._env = env = _make(id, arguments)
        self._image_names = ObservationPacker(env.observation_space, raw=False).cameras
        drawable = "rgb_array" in env.metadata.get("render_modes", ())
        self._renders = render and drawable and not self._image_names
        if self._renders:
            env.close()
            self._env = env = _make(id, arguments | {"render_mode": "rgb_array"})
            env.reset(seed=0)
            self._render()  # a missing library or a broken driver fails at start-up
        self._hz = _rate(env)
        self._actions = action_mapping(env, self._hz)
        self.check_command = getattr(self._actions, "check_command", None)
        self._shares_process = is_built_in(env) if shares_process is None else shares_process
        if not can_be_saved(env):
            vars(self).update(snapshot=None, restore=None)
        # MuJoCo's counts of its warnings, if this is one of its environments.
        self._warnings = getattr(getattr(env.unwrapped, "data", None), "warning", None)
        if self._warnings is not None:
            self._check_health = import_module("harness_workers.robot.engine").check_health
        assert env.spec
        self._step_limit = env.spec.max_episode_steps
        self._success = success

    def profile(self) -> dict[str, Any]:
        return self._actions.facts | {
            "name": self._id,
            "control_hz": self._hz,
            "step_limit": self._step_limit,
            "cameras": ["screen"] if self._renders else self._image_names,
            "action_space": describe_space(self._env.action_space),
            "observation_space": describe_space(self._env.observation_space),
            "no_seed": NO_SEED,
            "raw_arrays": True,
            "shares_process": self._shares_process,
        }

    def reset(
        self, task: str | None = None, seed: int = 0, parameters: dict[str, Any] | None = None
    ) -> dict[str, str]:
        if task not in (None, self._id):
            raise BadRequest(f"this worker serves {self._id}; for {task} start one with that id")
        if seed < NO_SEED:
            raise BadRequest(f"the seed is {seed}; Gymnasium takes no negative one")
        observation, _ = self._env.reset(seed=None if seed == NO_SEED else seed)
        raw = bool((parameters or {}).get("raw_arrays"))
        self._begin(GymEpisode(observation, replace(self._success), raw))
        return {"instruction": f"Earn as much reward as you can in {self._id}."}

    def tick(self, command: Any) -> dict[str, float]:
        episode, step = self._episode, self._env.step(self._actions.action(command))
        if self._warnings is not None:
            self._check_health(self._warnings.number)
        episode.observation, reward, episode.terminated, episode.truncated, info = step
        episode.success.see(info)
        episode.reward += (reward := float(reward))
        return {"reward": reward}

    def state(self) -> dict[str, Any]:
        episode = self._episode
        state: dict[str, Any] = {"ended": bool(episode.terminated or episode.truncated)}
        if self._packer.has_state:
            state["observation"] = self._packer.state(episode.observation)
        return state

    def observe(self) -> dict[str, Any]:
        if self._renders and not self._packer.cameras:
            return {"images": {"screen": self._render()}}
        return {"images": self._packer.images(self._episode.observation)}

    def outcome(self) -> dict[str, Any]:
        episode = self._episode
        return episode.success.outcome(episode.reward, episode.terminated, episode.truncated)

    def snapshot(self) -> tuple[GymEpisode, EnvSnapshot]:
        return self._episode, EnvSnapshot(self._env)

    def restore(self, snapshot: tuple[GymEpisode, EnvSnapshot]) -> None:
        self._begin(snapshot[0])
        snapshot[1].restore(self._env)

    def close(self) -> None:
        self._env.close()

    def _begin(self, episode: GymEpisode) -> None:
        self._episode = episode
        self._packer = ObservationPacker(self._env.observation_space, episode.raw)

    def _render(self) -> Any:
        # Gymnasium draws MuJoCo in the last context made, which may be another environment's.
        if viewer := getattr(getattr(self._env.unwrapped, "mujoco_renderer", None), "viewer", None):
            viewer.make_context_current()
        return self._env.render()


def _rate(env: gymnasium.Env[Any, Any]) -> float:
    """Steps a second. `dt` is only a custom, so it counts only where a profile can take it."""
    seconds = getattr(env.unwrapped, "dt", None)
    if isinstance(seconds, Real) and 1e-5 <= float(seconds) <= 1000:
        return 1 / float(seconds)
    return env.metadata.get("render_fps") or DEFAULT_HZ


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
    shares_process: bool | None = None,
    success_at: SuccessAt | None = None,
) -> GymWorker:
    is_number = type(success_reward) in (int, float) and math.isfinite(success_reward or 0)
    for name, value, right, wanted in (
        ("id", id, isinstance(id, str), "text"),
        ("arguments", arguments, isinstance(arguments, dict | None), "a table"),
        ("render", render, isinstance(render, bool), "true or false"),
        ("success_reward", success_reward, is_number or success_reward is None, "a number"),
        ("success_at", success_at, success_at in (None, "any", "last"), '"any" or "last"'),
        ("shares_process", shares_process, shares_process in (None, True, False), "true or false"),
    ):
        if not right:
            raise ConfigError(f"gym: {name} must be {wanted}, not {value!r}")
    # By default pygame's and MuJoCo's environments would look for a screen.
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    if sys.platform == "linux":
        os.environ.setdefault("MUJOCO_GL", "egl")
    try:
        success = SuccessRule(success_reward, success_at)
        return GymWorker(id, arguments or {}, render, success, shares_process)
    except gymnasium.error.DependencyNotInstalled as error:
        raise MissingDependency(f"{id}: {error}") from error
    except (gymnasium.error.Error, ConfigError, ModuleNotFoundError) as error:
        raise ConfigError(f"{id}: {error}") from error
