"""The arguments of both adapters, and the workers that they name."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Any, Literal

from harness_rpc.client.connection import IoBackend
from harness_rpc.client.interleaved_io import run_all
from harness_rpc.client.opening import open_worker, start_workers
from harness_rpc.client.spawning import Launch
from harness_rpc.client.worker import AsyncWorker
from harness_rpc.errors import ConfigError
from harness_rpc.frames.cores import usable_cores
from harness_rpc.packages import find_bench, load_hooks
from harness_rpc.suggestions import suggest

# Each worker takes three of the file descriptors that its process can poll.
_MOST_IN_A_PROCESS = 32


@dataclass(frozen=True)
class AdapterSettings:
    """The checked arguments of `WorkerEnv` or `WorkerVectorEnv`."""

    launch: Launch
    task: str | None = None
    cameras: Sequence[str] | None = None
    max_side: int | None = None
    state: Sequence[str] | None = None
    step_limit: int | None = None
    on_rejection: Literal["report", "raise"] = "report"
    render_mode: str | None = None
    token: str | None = None

    @classmethod
    def of(cls, bench: str | None, given: Mapping[str, Any]) -> "AdapterSettings":
        """Sorts keyword arguments into the fields above and those of `launch`."""
        ours, launch = cls.__dataclass_fields__.keys() - {"launch"}, Launch.__dataclass_fields__
        if unknown := given.keys() - ours - launch.keys():
            key = unknown.pop()
            raise ConfigError(f"unknown argument {key!r}; {suggest(key, [*ours, *launch])}")
        return cls(
            Launch(bench, **{key: given[key] for key in given if key not in ours}),
            **{key: given[key] for key in given if key in ours},
        )

    def __post_init__(self) -> None:
        if self.on_rejection not in ("report", "raise"):
            raise ConfigError(f'on_rejection is {self.on_rejection!r}, not "report" or "raise"')
        if self.render_mode not in (None, "rgb_array"):
            raise ConfigError(f'render_mode is {self.render_mode!r}, not None or "rgb_array"')


def open_workers(
    waiter: IoBackend, settings: AdapterSettings, count: int, addresses: Sequence[str]
) -> list[AsyncWorker]:
    """Reaches those at `addresses`, or else launches `count`. If one fails, none is left open."""
    launch, groups = settings.launch, list[list[AsyncWorker]]()

    async def reach(address: str, group: list[AsyncWorker]) -> None:
        token, transport, timeout = settings.token, launch.transport, launch.timeout
        group.append(await open_worker(waiter, address, token, transport, timeout))

    async def start(copies: int) -> None:
        groups.append(await start_workers(waiter, launch, copies))

    try:
        if addresses:
            groups += [[] for _ in addresses]
            run_all(list(map(reach, addresses, groups)))
        else:
            if launch.bench and settings.task:
                hooks = load_hooks(find_bench(str(launch.bench)))
                options = hooks.worker_options(settings.task, launch.options or {})
                launch = replace(launch, options=options)
            # At most one process for each core: more would only evict each other's CPU caches.
            # A worker that can't share a process starts alone, so the second round adds the rest.
            processes = min(count, max(usable_cores(), math.ceil(count / _MOST_IN_A_PROCESS)))
            run_all([start(len(range(first, count, processes))) for first in range(processes)])
            run_all([start(1) for _ in range(count - sum(map(len, groups)))])
    except BaseException:
        run_all([worker.close() for worker in chain(*groups)])
        raise
    # Interleaved, so that a step reaches every process before any gets a second call.
    return list(filter(None, chain(*zip_longest(*groups))))
