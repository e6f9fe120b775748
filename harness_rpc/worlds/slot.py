"""Plays a world's episodes for the runner, each in a process of its own."""

import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from harness_rpc import packages
from harness_rpc.errors import ConfigError
from harness_rpc.isolation import processes
from harness_rpc.runner.logs import BoundedLog
from harness_rpc.runner.planning.plan import Plan
from harness_rpc.runner.progress import Progress, ShownProgress
from harness_rpc.runner.results.folder import RunFolder, blame_a_full_disk
from harness_rpc.runner.results.layout import WORKER_LOG
from harness_rpc.runner.results.summary import EpisodeId, Summary
from harness_rpc.trees import remove_tree
from harness_rpc.worlds.host import Order
from harness_rpc.worlds.masking import Mask, MaskedStream
from harness_rpc.worlds.programs import follow
from harness_rpc.worlds.world import MAX_SECONDS, MAX_STEPS

_LATE_SECONDS = 5  # How long past its limit a world that blocks is left to notice by itself.
_CLOSING_SECONDS = 10


class Task(NamedTuple):
    world: str  # module:Class
    file: Path
    table: dict[str, Any]
    secrets: Mapping[str, str]
    isolation: Any
    scripts: tuple[Path, ...]  # that its agents' commands name


class StreamedProgress(ShownProgress):
    """Shows the world's log and its agents' output as they come, in place of a bar."""

    @contextmanager
    def playing(self, episodes: int) -> Iterator[None]:
        self._total = episodes
        yield


class WorldSlot:
    def __init__(
        self,
        plan: Plan,
        number: int,
        tasks: Mapping[str, Task],
        folder: RunFolder,
        progress: Progress,
        stop: threading.Event,
    ) -> None:
        self._tasks, self._folder, self._stop = tasks, folder, stop
        self._budget, self._env = plan.experiment.budget, os.environ | plan.slot_variables(number)
        self._shown = progress if isinstance(progress, StreamedProgress) else None
        places = [folder.path, Path("runs"), packages.harness_home(), plan.experiment.file]
        self._private = [str(path.resolve()) for path in places if path]
        self._private += [str(task.file) for task in tasks.values()]

    def play(self, episode: EpisodeId) -> Summary:
        task, output = self._tasks[episode.task], self._folder.begin(episode).resolve()
        order = Order(
            world=task.world,
            path=sys.path,
            table=task.table,
            file=str(task.file),
            episode=episode,
            output=str(output),
            max_steps=self._budget.max_steps or MAX_STEPS,
            max_seconds=self._budget.max_wall_seconds or MAX_SECONDS,
            private=self._private,
            verbose=self._shown is not None,
        )
        started = time.monotonic()
        status, answer = self._host(order, Mask(task.secrets.values()))
        if status is None:
            cause = f"the world ran past {order.max_seconds:g} s (max_wall_seconds)"
            summary = Summary(**episode._asdict(), status="timeout", success=False, error=cause)
        elif answer:
            result = msgspec.json.decode(answer, type=Summary | str)
            if isinstance(result, str):
                raise ConfigError(f"{task.file}: {result}")
            summary = result
        else:
            cause = f"the world's process {processes.describe_exit(status)}"
            error = f"{cause}\n{processes.log_tail(output / WORKER_LOG)}".strip()
            summary = Summary(**episode._asdict(), status="worker_error", error=error)
        if summary.status != "scored":
            blame_a_full_disk(output)
        seconds = round(time.monotonic() - started, 3)
        return msgspec.structs.replace(summary, wall_seconds=seconds, isolation=task.isolation)

    def close(self) -> None:
        """Nothing outlives an episode."""

    def _host(self, order: Order, mask: Mask) -> tuple[int | None, bytes]:
        # All that the world puts in temporary folders goes, even if it is killed.
        scratch = tempfile.mkdtemp(prefix="harness-")
        with (
            tempfile.TemporaryFile() as asked,
            tempfile.TemporaryFile() as answered,
            Path(order.output, WORKER_LOG).open("xb") as file,
        ):
            asked.write(msgspec.msgpack.encode(order))
            asked.seek(0)
            log = BoundedLog(file)

            def write(lines: bytes) -> None:
                log.write(lines)
                if self._shown:
                    for line in lines.decode(errors="replace").expandtabs().splitlines():
                        self._shown.say(line)

            stream = MaskedStream(mask, write)
            try:
                status = follow(
                    [sys.executable, "-P", "-m", "harness_rpc.worlds.host", str(answered.fileno())],
                    stream.write,
                    order.max_seconds + _LATE_SECONDS,
                    self._stop,
                    _CLOSING_SECONDS,
                    env=self._env | {"TMPDIR": scratch},
                    stdin=asked,
                    pass_fds=[answered.fileno()],
                )
            finally:
                remove_tree(Path(scratch))
                stream.close()
                log.finish()
            answered.seek(0)
            return status, answered.read()
