"""A task is an environment's id. Each id has its own profile, so it needs its own worker."""

from typing import Any

DEFAULT_ID = "CartPole-v1"


class GymHooks:
    """Makes each task the `id` of a worker."""

    def expand_tasks(self, tasks: list[str], options: dict[str, Any]) -> list[str]:
        return tasks or list(options.get("tasks") or [options.get("id", DEFAULT_ID)])

    def worker_options(self, task: str) -> dict[str, str]:
        return {"id": task}
