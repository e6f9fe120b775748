"""One episode, from the worker's reset to its summary."""

import errno
import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path
from typing import Any, TypeVar

from harness_rpc.client import Env, Outcome, Worker
from harness_rpc.errors import (
    ConfigError,
    EvaluationError,
    HarnessError,
    LimitExceeded,
    RecordError,
)
from harness_rpc.isolation.processes import log_tail
from harness_rpc.runner.agents.host import NOTES_VARIABLE, OUTPUT_VARIABLE, PRACTICE_VARIABLE
from harness_rpc.runner.agents.models import Transcript
from harness_rpc.runner.agents.sight import Secrets
from harness_rpc.runner.agents.starting import AgentEnd, AgentProcess
from harness_rpc.runner.planning.agent_forms import model_of
from harness_rpc.runner.planning.plan import Plan
from harness_rpc.runner.playing.endpoints import LinkWatch
from harness_rpc.runner.playing.notes import Notes
from harness_rpc.runner.playing.recording import settle_record
from harness_rpc.runner.playing.workers import WorkerSupply
from harness_rpc.runner.results.folder import RunFolder, blame_a_full_disk
from harness_rpc.runner.results.layout import AGENT_FILES, AGENT_LOG, WORKER_LOG
from harness_rpc.runner.results.summary import UNJUDGED, EpisodeId, Summary, score_fields
from harness_rpc.runner.waiting import call_within
from harness_rpc.tasks import Task, judge
from harness_rpc.trees import remove_tree
from harness_rpc.wire.free_form import valid_text
from harness_rpc.wire.outcome import RECORD_FILE

T = TypeVar("T")


class Slot:
    """A worker and an agent that play episodes one after another."""

    def __init__(
        self,
        plan: Plan,
        number: int,
        folder: RunFolder,
        notes: Notes,
        secrets: Secrets | None,
        stop: threading.Event,
    ) -> None:
        self._budget, self._folder, self._stop = plan.experiment.budget, folder, stop
        self._tasks = plan.defined.tasks
        self._workers = WorkerSupply(plan, number, folder.path, stop)
        self._record_images = plan.experiment.record_images
        # The agent's folders lie outside the episode's, whose name would give away the seed.
        self._notes, self._lent = notes, folder.path.resolve() / f".notes-{number}"
        self._output = folder.path.resolve() / f".output-{number}"
        self._far = bool(plan.endpoints)
        self._isolated = secrets is not None
        self._by_model = model_of(plan.settings.agent) is not None
        self.agent = AgentProcess(plan, number, stop, secrets)

    def play(self, episode: EpisodeId, practice: bool = False) -> Summary:
        """Any fault of the worker or the agent is in the summary. What is raised ends the run."""
        with ExitStack() as files:
            files.callback(remove_tree, self._lent)
            files.callback(remove_tree, self._output)
            return self._play(episode, practice, files)

    def _play(self, episode: EpisodeId, practice: bool, files: ExitStack) -> Summary:
        folder, record = self._folder.begin(episode), None
        self._notes.lend(self._lent)
        task = self._tasks.get(episode.task)
        started, outcome, transcript = time.monotonic(), None, Transcript([])
        self.agent.start()  # while the worker does
        try:
            worker = self._workers.get(episode.task)
            started = time.monotonic()
            env = self._within(
                "reset",
                lambda: worker.reset(
                    task=episode.task or None,
                    seed=episode.seed,
                    parameters=task.parameters() if task else None,
                    step_limit=self._budget.max_steps,
                    record=folder / RECORD_FILE,
                    record_images=self._record_images,
                ),
            )
            record = files.enter_context((folder / RECORD_FILE).open("rb"))
            attachment, link = env.attachment(), LinkWatch()
            with link.watching(attachment) if self._far else nullcontext():
                end = self._let_agent_play(attachment, episode, practice)
            if self._by_model:
                transcript = Transcript.read(folder / AGENT_FILES)
            if end.status != "scored":
                link.check()
            outcome = self._outcome(worker, env, task, end)
            timed_out_after = self._budget.max_wall_seconds if end.status == "timeout" else None
            if outage := transcript.outage(timed_out_after):
                end = AgentEnd("provider_error", outage)
        except ConfigError:
            raise  # a mistake in a file, which every further episode would meet
        except RecordError as error:
            raise OSError(errno.EIO, str(error)) from error
        except HarnessError as error:
            end = AgentEnd("worker_error", valid_text(str(error)))
        except TimeoutError as error:
            end = AgentEnd("worker_error", f"{error} (max_worker_seconds)")
        seconds = round(time.monotonic() - started, 3)
        printed = self._workers.end_episode(sound=end.status == "scored")
        self._folder.vacate(episode, WORKER_LOG).write_bytes(printed)
        if end.status != "scored":
            blame_a_full_disk(folder)
        if record:
            settle_record(self._folder, episode, record, end, transcript, outcome if task else None)
        return Summary(
            task=episode.task,
            seed=episode.seed,
            status=end.status,
            wall_seconds=seconds,
            isolation="bubblewrap" if self._isolated else "none",
            usage=transcript.usage,
            error=_explained(end, folder),
            **_score(outcome, end),
        )

    def _outcome(
        self, worker: Worker, env: Env, task: Task | None, end: AgentEnd
    ) -> Outcome | None:
        if end.status == "agent_error":
            self._within("observe", lambda: _look_again(env))
        score = self._within("outcome", lambda: worker.outcome(finish_record=False))
        # A large record from another host takes as long as it takes, while pieces keep coming.
        patience = self._workers.patience
        call_within(math.inf, self._stop, lambda: worker.finish_record(timeout=patience))
        if task is None:
            return score
        try:
            return self._within("the task's evaluation", lambda: judge(task, score))
        except EvaluationError:
            if end.status == "scored":
                raise
            return None  # the agent has failed, whatever a rule makes of the state that it left

    def _within(self, name: str, call: Callable[[], T]) -> T:
        return call_within(self._workers.patience, self._stop, call, name=name)

    def _let_agent_play(
        self, attachment: dict[str, str], episode: EpisodeId, practice: bool
    ) -> AgentEnd:
        remove_tree(output := self._output)
        output.mkdir()
        attachment |= {NOTES_VARIABLE: str(self._lent), OUTPUT_VARIABLE: str(output)}
        attachment[PRACTICE_VARIABLE] = "1" * practice
        with self._folder.file(episode, AGENT_LOG).open("xb") as log:
            end = self.agent.play(attachment, log, self._budget.max_wall_seconds)
        with suppress(OSError):
            output.rmdir()  # if it is empty
        with suppress(FileNotFoundError):
            output.chmod(0o755)
            output.rename(self._folder.vacate(episode, AGENT_FILES))
        if practice:
            try:
                self._notes.keep(self._lent)
            except LimitExceeded as error:
                return AgentEnd("agent_error", str(error))
        return end

    def close(self) -> None:
        try:
            self.agent.close()
        finally:
            self._workers.close()


def _look_again(env: Env) -> None:
    """A failed read ends no episode, but it may be what the agent died of. Raises if so."""
    if not env.state()["ended"]:
        env.observe(max_side=1)


def _score(outcome: Outcome | None, end: AgentEnd) -> dict[str, Any]:
    if end.status in UNJUDGED:
        return {}
    if outcome is None:
        return {"success": False}
    return score_fields(outcome) | {"success": outcome.success and end.status == "scored"}


def _explained(end: AgentEnd, folder: Path) -> str | None:
    if end.error is None:
        return None
    log = folder / (WORKER_LOG if end.status == "worker_error" else AGENT_LOG)
    tail = log_tail(log) if log.is_file() else ""
    cause = end.error.partition("; its log ends:")[0]
    return f"{cause}\n{tail}".strip()
