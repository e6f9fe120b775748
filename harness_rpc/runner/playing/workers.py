"""One slot's worker: started for a task, kept for its seeds, and replaced when in doubt."""

import os
import shutil
import threading
from pathlib import Path

from harness_rpc.client import Worker, connect, launch
from harness_rpc.packages import Budget
from harness_rpc.runner.planning.plan import Plan
from harness_rpc.runner.waiting import call_within

HTTP_BRIDGE = "harness_workers.http_bridge.worker:create_environment"


class WorkerSupply:
    def __init__(self, plan: Plan, slot: int, run_folder: Path, stop: threading.Event) -> None:
        self._plan, self._slot, self._stop = plan, slot, stop
        self._worker: Worker | None = None
        self._task: str | None = None
        # A worker writes one log, which is dealt out to its episodes.
        self._log, self._dealt = run_folder / f".worker-{slot}.log", 0
        self.patience = _patience(plan.experiment.budget)

    def get(self, task: str) -> Worker:
        if self._task != task:
            self.close()
        if self._worker is None:
            self._task = task
            self._worker = call_within(
                self.patience + 10, self._stop, lambda: self._start(task), Worker.close
            )
        return self._worker

    def end_episode(self, log: Path, sound: bool) -> None:
        """Copies to `log` what the worker has printed since its last episode."""
        if not sound or (self._plan.bench and self._plan.bench.fresh_worker):
            self._stop_worker()
        with log.open("xb") as copy:
            if self._log.is_file():
                with self._log.open("rb") as source:
                    source.seek(self._dealt)
                    shutil.copyfileobj(source, copy)
                    self._dealt = source.tell()

    def close(self) -> None:
        self._stop_worker()
        self._log.unlink(missing_ok=True)

    def _stop_worker(self) -> None:
        if self._worker:
            worker, self._worker = self._worker, None
            worker.close()

    def _start(self, task: str) -> Worker:
        self._log.unlink(missing_ok=True)
        self._dealt = 0
        if self._plan.endpoints:
            return connect_endpoint(self._plan.endpoints[self._slot], self._log)
        return launch(
            self._plan.bench,
            options=self._plan.worker_options(task, self._slot),
            env=self._plan.slot_variables(self._slot),
            log=self._log,
            start_timeout=self.patience,
        )


def _patience(budget: Budget) -> float:
    """How many seconds a worker has for its start, for a reset and for an outcome."""
    return budget.max_worker_seconds or max(30.0, budget.max_wall_seconds or 120.0)


def connect_endpoint(address: str, log: Path | None = None) -> Worker:
    """A URL is that of a worker in the HTTP form, which one of ours then stands in front of."""
    token = os.environ.get("HARNESS_WORKER_TOKEN")
    if not address.lower().startswith(("http://", "https://")):
        return connect(address, token=token)
    return launch(factory=HTTP_BRIDGE, options={"url": address, "token": token}, log=log)
