"""The browser worker on the shop."""

import asyncio
import sqlite3
import sys
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from harness_rpc import BadRequest, suggest
from harness_rpc.tasks import Task, evaluate
from harness_workers.browser import require
from harness_workers.browser.app import App
from harness_workers.browser.worker import ChromiumWorker
from harness_workers.shop.hooks import IGNORED
from harness_workers.shop.seeding import make_database
from harness_workers.shop.store import Store
from harness_workers.shop.tasks import TASKS


class Shop(ChromiumWorker):
    """A browser worker on the shop's site.

    A run sends a task's parameters and judges the final state itself. If a caller sends only the
    task's name, the worker judges it.
    """

    name = "shop"

    def __init__(self, embodiment: Path | None, chromium: str | None, page_seconds: float) -> None:
        require("flask")
        command = [sys.executable, "-P", "-m", "harness_workers.shop.site", "{database}", "{port}"]
        code = [Path(__file__).parent, Path(__file__).parent.parent]
        app = App(command, self._make_database, IGNORED, None, readable=code, needs_sandbox=False)
        super().__init__(embodiment, app=app, chromium=chromium, page_seconds=page_seconds)
        self._judged_task: Task | None = None
        self._products: list[dict[str, Any]] = []

    def reset(
        self, task: str = "", seed: int = 0, parameters: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        self._judged_task = None
        if not parameters:
            known = {each.name: each for each in TASKS}
            if task and task not in known:
                raise BadRequest(f"the shop has no task {task!r}; {suggest(task, known)}")
            self._judged_task = known.get(task, TASKS[0])
            parameters = self._judged_task.parameters()
        return super().reset(task, seed, parameters)

    def custom(self) -> dict[str, Any]:
        return {"products": self._products}

    def outcome(self, answer: str | None = None) -> dict[str, Any]:
        outcome = super().outcome(answer)
        if self._judged_task is None:
            return outcome
        result = asyncio.run(evaluate(self._judged_task, outcome["final_state"]))
        return outcome | {
            "success": result.success,
            "reward": result.success,
            "reason": result.reason,
            "terminated": result.success,
        }

    def _make_database(self, path: Path, seed: int) -> None:
        make_database(path, seed)
        with closing(sqlite3.connect(path)) as connection:
            self._products = Store(connection).rows("SELECT * FROM products")


def create_environment(
    embodiment: Path | None = None, chromium: str | None = None, page_seconds: float = 10
) -> Shop:
    return Shop(embodiment, chromium, page_seconds)
