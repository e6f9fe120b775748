"""The arguments that all adapters share, and the worker and the batch that they name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal

from harness_rpc.client.blocking_io import BLOCKING_IO, run_sync
from harness_rpc.client.opening import open_worker, start_worker
from harness_rpc.client.spawning import Launch
from harness_rpc.client.worker import AsyncWorker
from harness_rpc.errors import ConfigError
from harness_rpc.packages import find_bench, load_hooks
from harness_rpc.suggestions import suggest
from harness_rpc.v1 import batch_pb2
from harness_rpc.wire.rpcs import MAX_ENVS


@dataclass(frozen=True)
class AdapterSettings:
    """The checked arguments of `WorkerEnv` or `WorkerVectorEnv`."""

    launch: Launch
    task: str | None = None
    cameras: Sequence[str] | None = None
    max_side: int | None = None
    state: Sequence[str] | None = None
    step_limit: int | None = None
    on_rejection: Literal["raise", "report"] = "raise"
    render_mode: str | None = None
    token: str | None = None

    @classmethod
    def of(cls, bench: str | None, given: Mapping[str, Any]) -> "AdapterSettings":
        """Sorts keyword arguments into the fields above and those of `launch`."""
        ours = cls.__dataclass_fields__.keys() - {"launch"}
        known = ours | Launch.__dataclass_fields__.keys() - {"envs"}
        for key in given.keys() - known:
            raise ConfigError(f"unknown argument {key!r}; {suggest(key, sorted(known))}")
        return cls(
            Launch(bench, **{key: given[key] for key in given if key not in ours}),
            **{key: given[key] for key in given if key in ours},
        )

    def __post_init__(self) -> None:
        if self.on_rejection not in ("raise", "report"):
            raise ConfigError(f'on_rejection is {self.on_rejection!r}, not "raise" or "report"')
        if self.render_mode not in (None, "rgb_array"):
            raise ConfigError(f'render_mode is {self.render_mode!r}, not None or "rgb_array"')

    def connect(self, address: str) -> AsyncWorker:
        transport, timeout = self.launch.transport, self.launch.timeout
        return run_sync(open_worker(BLOCKING_IO, address, self.token, transport, timeout))

    def start(self, count: int) -> AsyncWorker:
        """Launches a worker that serves `count` environments."""
        launch = replace(self.launch, envs=count)
        if launch.bench and self.task:
            hooks = load_hooks(find_bench(str(launch.bench)))
            launch = replace(launch, options=hooks.worker_options(self.task, launch.options or {}))
        return run_sync(start_worker(BLOCKING_IO, launch))

    def open_request(self, **fields: Any) -> batch_pb2.OpenBatchRequest:
        for name in ("cameras", "state"):
            if isinstance(names := getattr(self, name), str):
                raise ConfigError(f"{name} is a list of names, such as [{names!r}]")
            fields[name] = None if names is None else {"names": names}
        try:
            return batch_pb2.OpenBatchRequest(
                task=self.task,
                step_limit=self.step_limit,
                max_side=self.max_side,
                count_rejections=self.on_rejection == "report",
                **fields,
            )
        except (TypeError, ValueError) as error:
            names = "task, cameras, state, max_side or step_limit"
            raise ConfigError(f"{names} has a wrong value: {error}") from None


def check_count(count: object, addresses: Sequence[str]) -> None:
    if len(set(addresses)) != len(addresses):
        raise ConfigError("an address stands twice; serve it with --envs, and name it once")
    if count is None and addresses:
        return
    if not isinstance(count, Integral) or not 1 <= int(count) <= MAX_ENVS:
        raise ConfigError(f"give num_envs, from 1 to {MAX_ENVS}, or an address")
    if addresses and int(count) % len(addresses):
        raise ConfigError(f"{len(addresses)} addresses can't share {count} environments equally")
