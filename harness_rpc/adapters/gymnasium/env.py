"""One worker as a `gymnasium.Env`."""

from copy import deepcopy
from typing import Any

import gymnasium

from harness_rpc.adapters.gymnasium.session import Info, Session, Step
from harness_rpc.adapters.gymnasium.settings import Settings, open_workers
from harness_rpc.client.blocking_waiter import WAITER, finish


class WorkerEnv(gymnasium.Env[Any, Any]):
    """Launches a bench's worker or a `factory`, or connects to the one at `address`."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(
        self, bench: str | None = None, *, address: str | None = None, **settings: Any
    ) -> None:
        chosen = Settings.of(bench, settings)
        (worker,) = open_workers(WAITER, chosen, 1, [address] if address else [])
        self._session = session = Session(worker, chosen)
        try:
            finish(session.open())
        except BaseException:
            self.close()
            raise
        self.profile = session.profile
        self.action_space = session.actions.space
        self.observation_space = session.observations.space
        self.render_mode = chosen.render_mode
        self.metadata = self.metadata | {"render_fps": self.profile["control_hz"]}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        super().reset(seed=seed)
        observation, info = finish(self._session.reset(seed, self.np_random, options))
        return deepcopy(observation), info

    def step(self, action: Any) -> Step:
        step = finish(self._session.step(self._session.actions.command(action)))
        # Trainers write to what they get, and images arrive read-only.
        return deepcopy(step[0]), *step[1:]

    def render(self) -> Any:
        return finish(self._session.render())

    def close(self) -> None:
        finish(self._session.worker.close())
