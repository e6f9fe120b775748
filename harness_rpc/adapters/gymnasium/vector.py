"""Many workers as a `VectorEnv`. Each call is sent to all of them before any reply is read."""

from collections.abc import Awaitable, Coroutine, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from harness_rpc.adapters.gymnasium.driver import EnvDriver, Info, RejectedAction, Step
from harness_rpc.adapters.gymnasium.settings import AdapterSettings, open_workers
from harness_rpc.client.interleaved_io import INTERLEAVED_IO, run_all
from harness_rpc.errors import BadRequest, ConfigError

MAX_WORKERS = 1024


class WorkerVectorEnv(VectorEnv[Any, Any, Any]):
    """Many workers as one Gymnasium vector environment.

    Args:
        bench: The bench whose workers to launch.
        num_envs: How many; by default one for each address.
        addresses: Workers that already run, in place of a bench.
        autoreset_mode: One of Gymnasium's three.
        **settings: The other arguments of `WorkerEnv`, for every worker.

    Raises:
        ConfigError: An argument is wrong, or the workers differ in their spaces.
        LaunchError: A worker did not start.
    """

    def __init__(
        self,
        bench: str | None = None,
        num_envs: int | None = None,
        *,
        addresses: Sequence[str] = (),
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **settings: Any,
    ) -> None:
        self._drivers: list[EnvDriver] = []
        self.num_envs = count = len(addresses) if num_envs is None else num_envs
        if not 1 <= count <= MAX_WORKERS:
            raise ConfigError(f"give num_envs, from 1 to {MAX_WORKERS}, or addresses")
        if addresses and not count == len(addresses) == len(set(addresses)):
            raise ConfigError(f"{count} environments need {count} different addresses")
        try:
            self._mode = AutoresetMode(autoreset_mode)
        except ValueError:
            modes = ", ".join(repr(mode.value) for mode in AutoresetMode)
            raise ConfigError(f"autoreset_mode is {autoreset_mode!r}, not one of {modes}") from None
        shared = AdapterSettings.of(bench, settings)
        workers = open_workers(INTERLEAVED_IO, shared, count, addresses)
        self._drivers = [EnvDriver(worker, shared) for worker in workers]
        first = self._drivers[0]
        try:
            run_all([driver.open() for driver in self._drivers])
            if any(_spaces(driver) != _spaces(first) for driver in self._drivers):
                raise ConfigError("the workers differ in their actions or observations")
        except BaseException:
            self.close()
            raise
        self.profile = first.profile
        self.single_action_space, self.single_observation_space = _spaces(first)
        self.action_space = batch_space(self.single_action_space, count)
        self.observation_space = batch_space(self.single_observation_space, count)
        self.render_mode, self._raises = shared.render_mode, shared.on_rejection == "raise"
        self.metadata = {
            "autoreset_mode": self._mode,
            "render_modes": ["rgb_array"],
            "render_fps": self.profile["control_hz"],
        }
        self._rngs = [seeding.np_random()[0] for _ in range(count)]
        self._observations: list[Any] = [None] * count

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, Info]:
        count, options = self.num_envs, dict(options or {})
        if seed is None or isinstance(seed, int | np.integer):  # Gymnasium's reset refuses NumPy's
            super().reset(seed=seed)
            seed = [None if seed is None else seed + index for index in range(count)]
        mask = options.pop("reset_mask", [True] * count)
        if len(seed) != count or len(mask) != count:
            raise BadRequest(f"seed and reset_mask need one value for each of {count} environments")
        if not all(mask) and any(each is None for each in self._observations):
            raise ResetNeeded("the first reset() must reset every environment")
        chosen = np.flatnonzero(mask).tolist()
        results = run_all([self._reset(index, seed[index], options) for index in chosen])
        infos: Info = {}
        for index, (observation, info) in zip(chosen, results, strict=True):
            self._observations[index] = observation
            infos = self._add_info(infos, info, index)
        return self._batch(), infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        drivers = self._drivers
        listed = actions if type(actions) is np.ndarray else [*iterate(self.action_space, actions)]
        if len(listed) != self.num_envs:
            raise BadRequest(f"there are {len(listed)} actions for {self.num_envs} environments")
        if self._observations[0] is None or (
            self._mode is AutoresetMode.DISABLED and any(driver.over for driver in drivers)
        ):
            raise ResetNeeded("an episode is over, or has not begun: call reset()")
        # All are translated first, so that a malformed one leaves every environment as it was.
        commands = [
            None if driver.over else driver.actions.command(action)
            for driver, action in zip(drivers, listed, strict=True)
        ]
        calls = list(map(self._step, range(self.num_envs), commands))
        rejections: list[RejectedAction] = []
        if self._raises:
            calls = [
                self._collect_rejection(*numbered, rejections) for numbered in enumerate(calls)
            ]
        steps = run_all(calls)
        observations, rewards, terminated, truncated, each_info = zip(*steps, strict=True)
        self._observations = list(observations)
        infos: Info = {}
        for index, info in enumerate(each_info):
            if info:
                infos = self._add_info(infos, info, index)
        step = self._batch(), np.array(rewards), np.array(terminated), np.array(truncated), infos
        if rejections:
            rejections[0].step = step
            raise rejections[0]
        return step

    def render(self) -> Any:
        return tuple(run_all([driver.render() for driver in self._drivers]))

    def close_extras(self, **kwargs: Any) -> None:
        run_all([driver.worker.close() for driver in self._drivers])

    async def _reset(self, index: int, seed: int | None, options: Any) -> tuple[Any, Info]:
        if seed is not None:
            self._rngs[index] = seeding.np_random(seed)[0]
        return await self._drivers[index].reset(seed, self._rngs[index], options)

    def _step(self, index: int, command: Any) -> Coroutine[Any, Any, Step]:
        driver = self._drivers[index]
        if driver.over:
            return self._reset_as_a_step(index)
        if self._mode is AutoresetMode.SAME_STEP:
            return self._step_and_reset(index, command)
        return driver.step(command)

    async def _collect_rejection(
        self, index: int, step: Awaitable[Step], rejections: list[RejectedAction]
    ) -> Step:
        try:
            return await step
        except RejectedAction as rejection:
            rejections.append(rejection)
            return self._observations[index], 0.0, False, False, rejection.info

    async def _reset_as_a_step(self, index: int) -> Step:
        observation, info = await self._reset(index, None, None)
        return observation, 0.0, False, False, info

    async def _step_and_reset(self, index: int, command: Any) -> Step:
        step = await self._drivers[index].step(command)
        if not self._drivers[index].over:
            return step
        final = {"final_obs": deepcopy(step[0]), "final_info": step[4]}
        observation, info = await self._reset(index, None, None)
        return observation, step[1], step[2], step[3], final | info

    def _batch(self) -> Any:
        """Always new arrays, into which each image is copied once."""
        space = self.single_observation_space
        if isinstance(space, spaces.Box):
            return np.array(self._observations)
        empty: Any = create_empty_array(space, self.num_envs, np.empty)
        return concatenate(space, self._observations, empty)


def _spaces(driver: EnvDriver) -> tuple[Any, Any]:
    return driver.actions.space, driver.observations.space
