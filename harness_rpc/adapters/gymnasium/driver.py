"""One worker under Gymnasium's rules. These are coroutines, so that many can run side by side."""

import warnings
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from harness_rpc.adapters.gymnasium.actions import actions_of
from harness_rpc.adapters.gymnasium.observations import declared_observations, inferred_observations
from harness_rpc.adapters.gymnasium.settings import AdapterSettings
from harness_rpc.client.env import AsyncEnv
from harness_rpc.client.worker import AsyncWorker
from harness_rpc.errors import BadRequest, ConfigError, EpisodeEnded, HarnessError
from harness_rpc.kinds import Reason

Info = dict[str, Any]
Step = tuple[Any, float, bool, bool, Info]


class RejectedAction(HarnessError):
    """The shield rejected an action, and nothing changed."""

    def __init__(self, reasons: Sequence[Reason]) -> None:
        super().__init__(reasons)
        self.reasons = list(reasons)
        self.step: Any = None  # from a vector: what `step` would have returned, as the others ran

    @property
    def info(self) -> Info:
        return {"rejected": "; ".join(map(str, self.reasons))}

    def __str__(self) -> str:
        return f"the action was rejected: {self.info['rejected']}"


class RejectedActionWarning(UserWarning):
    """Given at an environment's first rejected action, with `on_rejection="report"`."""


class EnvDriver:
    """Runs one worker's episodes as Gymnasium's `reset`, `step` and `render`."""

    def __init__(self, worker: AsyncWorker, settings: AdapterSettings) -> None:
        self.worker, self._settings = worker, settings
        self._env: AsyncEnv | None = None
        self._task = settings.task
        self._parameters: dict[str, Any] | None = None
        self._image_options: dict[str, Any] = {}
        self._seeded = self._warned = False
        self.over = True

    async def open(self) -> None:
        """Finds the spaces: from the profile if it declares them, else from a first episode."""
        settings = self._settings
        self.profile = profile = await self.worker.profile()
        self.actions = actions_of(profile)
        limits = [limit for limit in (profile["step_limit"], settings.step_limit) if limit]
        self._step_limit = min(limits, default=None)
        chosen = (settings.cameras, settings.max_side, settings.state) != (None, None, None)
        if "observation_space" in profile and not chosen:
            # Such a worker can send its large arrays as images, in place of its screen.
            if raw := bool(profile.get("raw_arrays") and not settings.render_mode):
                self._parameters = {"raw_arrays": True}
            self.observations = declared_observations(profile, raw)
            self._image_options = {"observe": bool(self.observations.cameras)}
            return
        if settings.cameras is None or settings.cameras:
            options = {"cameras": settings.cameras, "max_side": settings.max_side}
            self._image_options = {"observe": True} | {
                k: v for k, v in options.items() if v is not None
            }
        view = await self._observe(await self.worker.reset(self._task))
        default_keys = ["joints"] if "joints" in view.state else []
        state = default_keys if settings.state is None else settings.state
        self.observations = inferred_observations(view, state)

    async def reset(
        self, seed: int | None, rng: np.random.Generator, options: Mapping[str, Any] | None
    ) -> tuple[Any, Info]:
        if unknown := (options or {}).keys() - {"task"}:
            raise BadRequest(f"reset has no option {unknown.pop()!r}; it has only 'task'")
        task = (options or {}).get("task", self._task)
        if seed is None and self._seeded:
            seed = self.profile.get("no_seed")
        if seed is None:
            seed = int(rng.integers(2**31))
        self.over = True  # also if the reset fails
        self._env = env = await self.worker.reset(
            task,
            seed,
            parameters=self._parameters,
            step_limit=self._settings.step_limit,
            rewards=True,
        )
        self._task, self._seeded, self.over = task, True, False
        self._attempts, self._had_reward, self._reward_so_far = 0, False, 0.0
        return self.observations.read(await self._observe(env)), {"instruction": env.instruction}

    async def step(self, command: Any) -> Step:
        env = self._env
        if self.over or env is None:
            raise ResetNeeded("the episode is over, or has not begun: call reset()")
        try:
            result = await env.tick(command, **self._image_options)
        except EpisodeEnded:  # in real time, while the trainer was thinking
            return await self._last_step(self.observations.read(await self._observe(env)), 0.0, {})
        info = {} if result.executed else self._rejection(result.reasons)
        observation, reward = self.observations.read(result), result.reward or 0.0
        # Rejections count too, or an agent that is always rejected would never be truncated.
        self._attempts += 1
        if reward:
            self._had_reward, self._reward_so_far = True, self._reward_so_far + reward
        if result.ending is None and self._attempts != self._step_limit:
            return observation, reward, False, False, info
        return await self._last_step(observation, reward, info)

    async def render(self) -> Any:
        if self._settings.render_mode is None:
            return None
        if self._env is None:
            raise ResetNeeded("there is nothing to draw before reset()")
        view = await self._env.observe(cameras=self.observations.cameras or None)
        for image in view.images.values():
            if image.dtype == np.uint8:
                return np.array(image) if image.ndim == 3 else np.stack([image] * 3, axis=2)
        raise ConfigError(f"{self.profile['name']} gives no image to render")

    async def _last_step(self, observation: Any, reward: float, info: Info) -> Step:
        self.over = True
        outcome = await self.worker.outcome()
        info["reason"] = outcome.reason
        if outcome.success is not None:
            info.setdefault("is_success", outcome.success)
        truncated = outcome.truncated or self._attempts == self._step_limit
        # In real time, what is earned in a period with no command is in no tick's reward.
        if not self._had_reward or "max_hz" in self.profile:
            reward += outcome.reward - self._reward_so_far
        return observation, reward, outcome.terminated, truncated, info

    async def _observe(self, env: AsyncEnv) -> Any:
        options = dict(self._image_options)
        if options.pop("observe", False):
            return await env.observe(**options)
        return SimpleNamespace(state=await env.state(), images={})

    def _rejection(self, reasons: Sequence[Reason]) -> Info:
        rejection = RejectedAction(reasons)
        if self._settings.on_rejection == "raise":
            raise rejection
        if not self._warned:
            self._warned = True
            advice = "nothing moved; further ones show only in info['rejected']"
            warnings.warn(f"{rejection} ({advice})", RejectedActionWarning, stacklevel=1)
        return rejection.info
