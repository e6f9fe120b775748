"""One episode, from the worker's reset to its summary."""

import errno
import math
import os
import shutil
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from harness_rpc.client import Outcome
from harness_rpc.errors import HarnessError, MissingDependency, RecordError
from harness_rpc.processes import log_tail
from harness_rpc.runner.agents import AgentEnd, make_agent
from harness_rpc.runner.folder import RunFolder
from harness_rpc.runner.layout import AGENT_LOG, WORKER_LOG
from harness_rpc.runner.plan import Plan
from harness_rpc.runner.recording import settle_record
from harness_rpc.runner.summary import Episode, Summary
from harness_rpc.runner.waiting import call_within
from harness_rpc.runner.workers import WorkerSupply
from harness_rpc.wire.outcome import RECORD_FILE

_NEARLY_FULL_BYTES = 1 << 16


class Slot:
    """A worker and an agent that play episodes one after another."""

    def __init__(self, plan: Plan, number: int, folder: RunFolder, stop: threading.Event) -> None:
        self._budget, self._folder, self._stop = plan.experiment.budget, folder, stop
        self._workers = WorkerSupply(plan, number, folder.path, stop)
        self._record_images = plan.experiment.record_images
        self.agent = make_agent(plan, number, stop)

    def play(self, episode: Episode) -> Summary:
        """Any fault of the worker or the agent is in the summary. What is raised ends the run."""
        with ExitStack() as files:
            return self._play(episode, files)

    def _play(self, episode: Episode, files: ExitStack) -> Summary:
        folder, record = self._folder.begin(episode), None
        started, outcome, doing = time.monotonic(), None, "the worker's start"
        try:
            worker = self._workers.get(episode.task)
            doing, started = "reset", time.monotonic()
            env = call_within(
                self._workers.patience,
                self._stop,
                lambda: worker.reset(
                    task=episode.task or None,
                    seed=episode.seed,
                    step_limit=self._budget.max_steps,
                    record=folder / RECORD_FILE,
                    record_images=self._record_images,
                ),
            )
            record = files.enter_context((folder / RECORD_FILE).open("rb"))
            with (folder / AGENT_LOG).open("xb") as log:
                end = self.agent.play(env.attachment(), log, self._budget.max_wall_seconds)
            doing = "outcome"
            patience = self._workers.patience
            score = call_within(patience, self._stop, lambda: worker.outcome(finish_record=False))
            # A large record from another host takes as long as it takes, while pieces keep coming.
            call_within(math.inf, self._stop, lambda: worker.finish_record(timeout=patience))
            outcome = score
        except MissingDependency:
            raise
        except RecordError as error:
            raise OSError(errno.EIO, str(error)) from error
        except HarnessError as error:
            end = AgentEnd("worker_error", str(error))
        except TimeoutError as error:
            end = AgentEnd("worker_error", f"{doing} gave {error} (max_worker_seconds)")
        seconds = round(time.monotonic() - started, 3)
        self._workers.end_episode(self._folder.vacate(episode, WORKER_LOG), end.status == "scored")
        if end.status != "scored":
            _blame_a_full_disk(folder)
        if record:
            settle_record(self._folder, episode, record, end)
        return Summary(
            task=episode.task,
            seed=episode.seed,
            status=end.status,
            wall_seconds=seconds,
            error=_explained(end, folder),
            **_score(outcome, end),
        )

    def close(self) -> None:
        try:
            self.agent.close()
        finally:
            self._workers.close()


def _score(outcome: Outcome | None, end: AgentEnd) -> dict[str, Any]:
    if outcome is None:
        return {}
    kept = ("reward", "process_score", "steps", "terminated", "truncated", "reason", "details")
    return {
        "success": outcome.success and end.status == "scored",
        **{name: getattr(outcome, name) for name in kept},
    }


def _explained(end: AgentEnd, folder: Path) -> str | None:
    if end.error is None:
        return None
    log = folder / (WORKER_LOG if end.status == "worker_error" else AGENT_LOG)
    tail = log_tail(log) if log.is_file() else ""
    cause = end.error.partition("; its log ends:")[0]
    return f"{cause}\n{tail}".strip()


def _blame_a_full_disk(folder: Path) -> None:
    """A fault on a full disk says nothing of the worker or the agent, so it is not kept."""
    if shutil.disk_usage(folder).free < _NEARLY_FULL_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
