"""One worker under Gymnasium's rules. These are coroutines, so that many can run side by side."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
from gymnasium.error import ResetNeeded

from harness_rpc.adapters.gymnasium.actions import actions_of
from harness_rpc.adapters.gymnasium.observations import declared_observations, observations_like
from harness_rpc.client import TickResult
from harness_rpc.client.connection import Waiter
from harness_rpc.client.env import AsyncEnv
from harness_rpc.client.opening import open_worker, start_worker
from harness_rpc.client.spawning import Launch
from harness_rpc.client.worker import AsyncWorker
from harness_rpc.errors import BadRequest, ConfigError, HarnessError
from harness_rpc.kinds import Reason
from harness_rpc.packages import find_bench, load_hooks
from harness_rpc.suggestions import suggest

Info = dict[str, Any]
Step = tuple[Any, float, bool, bool, Info]


class RejectedAction(HarnessError):
    """The shield rejected an action, and nothing changed."""

    def __init__(self, reasons: Sequence[Reason]) -> None:
        super().__init__(reasons)
        self.reasons = list(reasons)

    def __str__(self) -> str:
        return f"the action was rejected: {'; '.join(map(str, self.reasons))}"


class RejectedActionWarning(UserWarning):
    pass


@dataclass(frozen=True)
class Settings:
    bench: str | None = None
    task: str | None = None
    cameras: Sequence[str] | None = None
    max_side: int | None = None
    state: Sequence[str] | None = None
    step_limit: int | None = None
    on_rejection: Literal["report", "raise"] = "report"
    render_mode: str | None = None
    token: str | None = None
    launch: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, bench: str | None, given: Mapping[str, Any]) -> "Settings":
        """Keys that are not ours are `launch`'s."""
        ours, launch = cls.__dataclass_fields__.keys() - {"launch"}, Launch.__dataclass_fields__
        for key in given.keys() - ours - launch.keys():
            raise ConfigError(f"unknown argument {key!r}; {suggest(key, [*ours, *launch])}")
        settings = cls(
            bench,
            **{key: given[key] for key in given if key in ours},
            launch={key: given[key] for key in given if key not in ours},
        )
        if settings.on_rejection not in ("report", "raise"):
            raise ConfigError(f'on_rejection is {settings.on_rejection!r}, not "report" or "raise"')
        if settings.render_mode not in (None, "rgb_array"):
            raise ConfigError(f'render_mode is {settings.render_mode!r}, not None or "rgb_array"')
        return settings


class Session:
    def __init__(self, waiter: Waiter, settings: Settings, address: str | None) -> None:
        self._waiter, self._settings, self._address = waiter, settings, address
        self._worker: AsyncWorker | None = None
        self._env: AsyncEnv | None = None
        self._task = settings.task
        self._pictures: dict[str, Any] = {}
        self._seeded = self._warned = False
        self.over = True

    async def open(self) -> None:
        """Where a worker does not name its spaces, a first episode shows them."""
        settings, launch = self._settings, dict(self._settings.launch)
        if self._address:
            transport, timeout = launch.get("transport", "auto"), launch.get("timeout")
            worker = await open_worker(
                self._waiter, self._address, settings.token, transport, timeout
            )
        else:
            if settings.bench and settings.task:
                hooks = load_hooks(find_bench(settings.bench))
                launch["options"] = hooks.worker_options(settings.task, launch.get("options") or {})
            worker = await start_worker(self._waiter, Launch(settings.bench, **launch))
        self._worker = worker
        self.profile = profile = await worker.profile()
        self.actions = actions_of(profile)
        limits = [limit for limit in (profile["step_limit"], settings.step_limit) if limit]
        self._step_limit = min(limits, default=None)
        chosen = (settings.cameras, settings.max_side, settings.state) != (None, None, None)
        if "observation_space" in profile and not chosen:
            self.observations = declared_observations(profile)
            self._pictures = {"observe": bool(self.observations.cameras)}
            return
        if settings.cameras is None or settings.cameras:
            options = {"cameras": settings.cameras, "max_side": settings.max_side}
            self._pictures = {"observe": True} | {k: v for k, v in options.items() if v}
        view = await self._look(await worker.reset(self._task))
        usual = ["joints"] if "joints" in view.state else []
        state = usual if settings.state is None else settings.state
        self.observations = observations_like(view, state)

    async def reset(
        self, seed: int | None, rng: np.random.Generator, options: Mapping[str, Any] | None
    ) -> tuple[Any, Info]:
        assert self._worker
        for key in (options or {}).keys() - {"task"}:
            raise BadRequest(f"reset has no option {key!r}; it has only 'task'")
        task = (options or {}).get("task", self._task)
        if seed is None and self._seeded:
            seed = self.profile.get("no_seed")
        if seed is None:
            seed = int(rng.integers(2**31))
        self._env = env = await self._worker.reset(
            task, seed, step_limit=self._settings.step_limit, rewards=True
        )
        self._task, self._seeded, self.over = task, True, False
        self._attempts, self._rewarded = 0, False
        return self.observations.read(await self._look(env)), {"instruction": env.instruction}

    async def step(self, command: Any) -> Step:
        if self.over or self._env is None:
            raise ResetNeeded("the episode is over, or has not begun: call reset()")
        result = await self._env.tick(command, **self._pictures)
        info = {} if result.executed else self._rejection(result)
        observation, reward = self.observations.read(result), result.reward or 0.0
        # Rejections count too, or an agent that is always rejected would never be truncated.
        self._attempts += 1
        if reward:
            self._rewarded = True
        if result.ending is None and self._attempts != self._step_limit:
            return observation, reward, False, False, info
        assert self._worker
        self.over = True
        outcome = await self._worker.outcome()
        info |= {"is_success": outcome.success, "reason": outcome.reason}
        last = reward if self._rewarded else outcome.reward
        return observation, last, outcome.terminated, outcome.truncated, info

    async def render(self) -> Any:
        if self._settings.render_mode is None:
            return None
        if self._env is None:
            raise ResetNeeded("there is nothing to draw before reset()")
        view = await self._env.observe(cameras=self.observations.cameras or None)
        for image in view.images.values():
            if image.dtype == np.uint8:
                return np.array(image) if image.ndim == 3 else np.stack([image] * 3, axis=2)
        raise ConfigError(f"{self.profile['name']} gives no picture to render")

    async def close(self) -> None:
        if self._worker:
            await self._worker.close()

    async def _look(self, env: AsyncEnv) -> Any:
        options = dict(self._pictures)
        if options.pop("observe", False):
            return await env.observe(**options)
        return SimpleNamespace(state=await env.state(), images={})

    def _rejection(self, result: TickResult) -> Info:
        rejection = RejectedAction(result.reasons)
        if self._settings.on_rejection == "raise":
            raise rejection
        if not self._warned:
            self._warned = True
            advice = "nothing moved; further ones show only in info['rejected']"
            warnings.warn(f"{rejection} ({advice})", RejectedActionWarning, stacklevel=1)
        return {"rejected": "; ".join(map(str, result.reasons))}
