"""The worker under test and its reference agent, each started just as a run would start it."""

import tempfile
import threading
from pathlib import Path

from harness_rpc.client import Env, Outcome, Worker, launch
from harness_rpc.isolation.processes import log_tail
from harness_rpc.runner.agents.starting import AgentProcess
from harness_rpc.runner.planning.plan import Plan
from harness_rpc.runner.waiting import Stopped
from harness_rpc.tasks import judge


class Subject:
    """There is one worker at a time, as two might fight over a port or a device."""

    def __init__(self, plan: Plan, factory: str | None, embodiment: str | Path | None) -> None:
        self._plan, self._factory, self._embodiment = plan, factory, embodiment
        self.bench, self.task = plan.bench, plan.settings.tasks[0]
        self._defined = plan.defined.tasks.get(self.task)
        self.stop = threading.Event()
        self._folder = tempfile.TemporaryDirectory(prefix="harness-check-")
        self._log = Path(self._folder.name, "worker.log")
        self._worker: Worker | None = None
        self._used = False

    @property
    def worker(self) -> Worker:
        if self._worker is None:
            self._log.unlink(missing_ok=True)
            self._worker = launch(
                self.bench,
                factory=self._factory,
                options=self._plan.worker_options(self.task, 0),
                embodiment=self._embodiment,
                log=self._log,
            )
            if self.stop.is_set():  # The check gave up while this one was starting.
                self.retire()
                raise Stopped
        return self._worker

    @property
    def is_reused(self) -> bool:
        return not (self.bench and self.bench.fresh_worker)

    def agent(self) -> AgentProcess | None:
        return (
            None if self._plan.settings.agent == "idle" else AgentProcess(self._plan, 0, self.stop)
        )

    def reset(self, seed: int) -> Env:
        if self._used and not self.is_reused:
            self.retire()
        self._used = True
        parameters = self._defined.parameters() if self._defined else None
        return self.worker.reset(self.task or None, seed, parameters=parameters, rewards=True)

    def outcome(self) -> Outcome:
        outcome = self.worker.outcome()
        return judge(self._defined, outcome) if self._defined else outcome

    def log_tail(self) -> str:
        return log_tail(self._log, lines=6)

    def retire(self) -> None:
        """The next use gets a new process."""
        if self._worker:
            worker, self._worker, self._used = self._worker, None, False
            worker.close()

    def close(self) -> None:
        self.stop.set()
        self.retire()
        self._folder.cleanup()
