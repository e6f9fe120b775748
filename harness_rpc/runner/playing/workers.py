"""One slot's worker: started for a task, kept for its seeds, and replaced when in doubt."""

import os
import threading
from pathlib import Path

from harness_rpc.client import Worker, connect, launch
from harness_rpc.packages import Budget
from harness_rpc.runner.agents import isolation
from harness_rpc.runner.logs import WatchedLog
from harness_rpc.runner.planning.plan import Plan
from harness_rpc.runner.waiting import call_within

HTTP_BRIDGE = "harness_workers.http_bridge.worker:create_environment"


class WorkerSupply:
    def __init__(self, plan: Plan, slot: int, run_folder: Path, stop: threading.Event) -> None:
        self._plan, self._slot, self._stop = plan, slot, stop
        self._worker: Worker | None = None
        self._task = ""
        self._variables = plan.slot_variables(slot) | isolation.worker_variables(plan, run_folder)
        self._log_path = run_folder / f".worker-{slot}.log"
        self._log: WatchedLog | None = None
        self.patience = _patience(plan.experiment.budget)

    def get(self, task: str) -> Worker:
        if self._worker is None or not self._serves(task):
            self.close()
            self._task, self._log = task, WatchedLog(self._log_path)
            self._worker = call_within(
                self.patience + 10,
                self._stop,
                lambda: self._start(task),
                Worker.close,
                "the worker's start",
            )
        return self._worker

    def end_episode(self, sound: bool) -> bytes:
        """Gives what the worker has printed since its last episode."""
        if not sound or (self._plan.bench and self._plan.bench.fresh_worker):
            self._stop_worker()
        return self._log.take() if self._log else b""

    def close(self) -> None:
        self._stop_worker()
        if self._log:
            log, self._log = self._log, None
            log.close()

    def _serves(self, task: str) -> bool:
        bench, options = self._plan.bench, self._plan.worker_options
        if bench and bench.reuse_worker:
            return options(task, self._slot) == options(self._task, self._slot)
        return task == self._task

    def _stop_worker(self) -> None:
        if self._worker:
            worker, self._worker = self._worker, None
            worker.close()

    def _start(self, task: str) -> Worker:
        if self._plan.endpoints:
            return connect_endpoint(self._plan.endpoints[self._slot], self._log_path)
        return launch(
            self._plan.bench,
            options=self._plan.worker_options(task, self._slot),
            env=self._variables,
            log=self._log_path,
            start_timeout=self.patience,
        )


def _patience(budget: Budget) -> float:
    """How many seconds a worker has for its start, for a reset and for an outcome."""
    return budget.max_worker_seconds or max(30.0, budget.max_wall_seconds or 120.0)


def connect_endpoint(address: str, log: Path | None = None) -> Worker:
    """A URL is that of a worker in the HTTP API, which one of ours then stands in front of."""
    token = os.environ.get("HARNESS_WORKER_TOKEN")
    if not address.lower().startswith(("http://", "https://")):
        return connect(address, token=token)
    return launch(factory=HTTP_BRIDGE, options={"url": address, "token": token}, log=log)
