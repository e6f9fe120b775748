"""One worker as a `gymnasium.Env`."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, Literal

import gymnasium

from harness_rpc.adapters.gymnasium.driver import EnvDriver, Info, Step
from harness_rpc.adapters.gymnasium.settings import AdapterSettings, open_workers
from harness_rpc.client.blocking_io import BLOCKING_IO, run_sync


class WorkerEnv(gymnasium.Env[Any, Any]):
    """One worker as a Gymnasium environment.

    Args:
        bench: The bench whose worker to launch.
        address: A worker that already runs, in place of a bench.
        token: The run's token of the worker at `address`.
        task: By default the worker's first.
        cameras: The cameras to observe; by default all.
        max_side: Images are shrunk until no side is longer.
        state: The numeric keys of the state to observe; by default `joints`, if there is one.
        step_limit: Lowers the worker's own.
        on_rejection: Whether a rejected action shows in `info`, or raises RejectedAction.
        render_mode: None or "rgb_array".
        **launch: The arguments of `harness_rpc.launch`, such as `factory` and `options`.

    Raises:
        ConfigError: An argument is wrong, or the worker's kind has no action space.
        LaunchError: The worker did not start.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(
        self,
        bench: str | None = None,
        *,
        address: str | None = None,
        token: str | None = None,
        task: str | None = None,
        cameras: Sequence[str] | None = None,
        max_side: int | None = None,
        state: Sequence[str] | None = None,
        step_limit: int | None = None,
        on_rejection: Literal["report", "raise"] = "report",
        render_mode: str | None = None,
        **launch: Any,
    ) -> None:
        observed = {"cameras": cameras, "max_side": max_side, "state": state}
        episodes = {"task": task, "step_limit": step_limit, "on_rejection": on_rejection}
        others = {"token": token, "render_mode": render_mode, **launch}
        chosen = AdapterSettings.of(bench, {**observed, **episodes, **others})
        (worker,) = open_workers(BLOCKING_IO, chosen, 1, [address] if address else [])
        self._driver = driver = EnvDriver(worker, chosen)
        try:
            run_sync(driver.open())
        except BaseException:
            self.close()
            raise
        self.profile = driver.profile
        self.action_space = driver.actions.space
        self.observation_space = driver.observations.space
        self.render_mode = chosen.render_mode
        self.metadata = self.metadata | {"render_fps": self.profile["control_hz"]}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        super().reset(seed=seed)
        observation, info = run_sync(self._driver.reset(seed, self.np_random, options))
        return deepcopy(observation), info

    def step(self, action: Any) -> Step:
        step = run_sync(self._driver.step(self._driver.actions.command(action)))
        # Trainers write to what they get, and images arrive read-only.
        return deepcopy(step[0]), *step[1:]

    def render(self) -> Any:
        return run_sync(self._driver.render())

    def close(self) -> None:
        run_sync(self._driver.worker.close())
