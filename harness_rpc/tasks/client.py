"""Plays tasks from a program of your own: reset with a task, let the agent act, evaluate."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from harness_rpc import packages
from harness_rpc.errors import ConfigError, WrongEpisode
from harness_rpc.suggestions import suggest
from harness_rpc.tasks.evaluation import EvaluationResult, evaluate
from harness_rpc.tasks.loading import bench_tasks, is_source, load_tasks
from harness_rpc.tasks.task import Task

if TYPE_CHECKING:
    from harness_rpc import aio


class Client:
    async def load_tasks(self, source: str | Path) -> list[Task]:
        """The tasks of a bench, of a TOML or JSON file, or of `module:NAME`."""
        if is_source(str(source)) and Path(source).name != "bench.toml":
            return load_tasks(source)
        if tasks := bench_tasks(bench := packages.find_bench(source)):
            return tasks
        raise ConfigError(
            f"{bench.file} has no task_sources; `harness run` plays its tasks by name"
        )

    def make_environment(self, bench: str, **launch_options: Any) -> "Environment":
        """Its worker starts at the first reset, with the options of `harness_rpc.launch`."""
        return Environment(packages.find_bench(bench), launch_options)


class Environment:
    """The run's side of one worker. Give an agent `handle`, never this."""

    def __init__(self, bench: "packages.Bench", launch_options: dict[str, Any]) -> None:
        self._bench, self._launch_options = bench, launch_options
        self._worker: aio.Worker | None = None
        self._episode: tuple[Task, aio.Env] | None = None

    @property
    def handle(self) -> "aio.Env":
        """The agent's. `harness_rpc.attach(handle.attachment())` gives one without `await`."""
        return self._current()[1]

    async def reset(self, task: Task | str, seed: int = 0, **options: Any) -> "aio.Env":
        """Starts an episode of a task, or of the bench's of that name. Gives the agent's handle."""
        from harness_rpc import aio

        if not isinstance(task, Task):
            known = {each.name: each for each in bench_tasks(self._bench)}
            if task not in known:
                raise ConfigError(
                    f"{self._bench.name} has no task {task!r}; {suggest(task, known)}"
                )
            task = known[task]
        self._episode = None
        self._worker = self._worker or await aio.launch(self._bench, **self._launch_options)
        handle = await self._worker.reset(task.name, seed, parameters=task.parameters(), **options)
        self._episode = task, handle
        return handle

    async def evaluate(self) -> EvaluationResult:
        """Ends the episode and scores it. Raises EvaluationError if the task's own code fails."""
        task, _ = self._current()
        assert self._worker
        return await evaluate(task, (await self._worker.outcome()).details.get("final_state"))

    async def close(self) -> None:
        worker, self._worker, self._episode = self._worker, None, None
        if worker:
            await worker.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _current(self) -> "tuple[Task, aio.Env]":
        if self._episode is None:
            raise WrongEpisode("there is no episode: call reset(task=...) first")
        return self._episode
