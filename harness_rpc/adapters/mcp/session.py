"""The run's side of `harness mcp`: it resets, and keeps the score where no tool can reach it."""

import itertools
import shutil
import sys
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from harness_rpc.client import Env, Worker
from harness_rpc.errors import BadRequest, ConfigError, HarnessError
from harness_rpc.records import add_to_record
from harness_rpc.runner.agents.models import TRANSCRIPT
from harness_rpc.runner.results.layout import MANIFEST, SUMMARY, task_folders
from harness_rpc.runner.results.summary import EpisodeId, Summary, pretty_json, score_fields
from harness_rpc.skills import Reply, Toolbox
from harness_rpc.skills.schemas import Tool
from harness_rpc.tasks import Task, judge
from harness_rpc.wire.outcome import RECORD_FILE, VERDICT


class ScoredSession:
    """One episode, kept in the first of `output`, `output-2`, ... that does not have it yet."""

    def __init__(
        self,
        worker: Worker,
        episode: EpisodeId,
        output: Path,
        equip: Callable[[Env], Toolbox],
        task: Task | None = None,
        step_limit: int | None = None,
    ) -> None:
        self._worker, self._episode, self._equip = worker, episode, equip
        self._task, self._step_limit = task, step_limit  # a task that the run defines, it scores
        self._folder = _claim(output, episode)
        self._transcript: list[dict[str, Any]] = []
        self._open, self._leaving, self._turn = True, False, threading.RLock()
        try:
            self._begin()
        except BaseException:
            self.close()
            raise

    @property
    def prompt(self) -> str:
        return self._toolbox.prompt

    @property
    def tools(self) -> Mapping[str, Tool]:
        return self._toolbox.tools

    def call(
        self, name: str, arguments: Mapping[str, Any], cancelled: Callable[[], bool] = bool
    ) -> Reply:
        with self._turn:
            if not self._open:
                return self._toolbox.call(name, arguments)
            if not self._transcript:
                # A client starts its servers long before its user asks for anything.
                if "max_hz" in self._worker.profile():
                    self._begin()
                self._started = time.monotonic()
                self._note("system", text=self.prompt, tools=list(self.tools))
            self._note("assistant", text="", calls=[{"name": name, "arguments": arguments}])
            reply = self._toolbox.call(name, arguments, lambda: self._leaving or cancelled())
            self._note("tool", name=name, text=reply.text, failed=reply.failed)
            if self._toolbox.over:
                self.close()
            return reply

    def close(self) -> None:
        """Scores the episode. One in which no tool was called leaves nothing behind.

        A call that is running stops early, as a client soon kills a server that lingers.
        """
        self._leaving = True
        with self._turn:
            if self._open:
                self._open = False
                (self._score if self._transcript else self._discard)()

    def _discard(self) -> None:
        shutil.rmtree(self._folder)
        for folder in self._folder.parents[:2]:
            if not any(folder.iterdir()):
                folder.rmdir()

    def _score(self) -> None:
        fields: dict[str, Any]
        additions: dict[str, object] = {TRANSCRIPT: self._transcript}
        try:
            outcome = self._worker.outcome(finish_record=False)
            if self._task:
                outcome = judge(self._task, outcome)
                additions[VERDICT] = asdict(outcome)
            fields = {"status": "scored", **score_fields(outcome)}
        except HarnessError as error:
            fields = {"status": "worker_error", "error": str(error)}
        seconds = round(time.monotonic() - self._started, 3)
        summary = Summary(**self._episode._asdict(), wall_seconds=seconds, **fields)
        (draft := self._folder / f".{SUMMARY}").write_bytes(pretty_json(summary))
        draft.replace(self._folder / SUMMARY)
        try:
            self._worker.finish_record()
            for name, content in additions.items():
                add_to_record(self._folder / RECORD_FILE, name, content)
        except HarnessError as error:
            print(f"harness: the record is incomplete: {error}", file=sys.stderr)
        print(f"harness: the episode is in {self._folder}", file=sys.stderr)

    def _begin(self) -> None:
        (record := self._folder / RECORD_FILE).unlink(missing_ok=True)
        task, seed = self._episode
        try:
            self._env = self._worker.reset(
                task or None,
                seed,
                parameters=self._task.parameters() if self._task else None,
                step_limit=self._step_limit,
                record=record,
            )
        except BadRequest as error:
            raise ConfigError(str(error)) from None
        self._toolbox = self._equip(self._env)

    def _note(self, role: str, **fields: Any) -> None:
        self._transcript.append({"role": role, "step": self._env.step, **fields})


def _claim(output: Path, episode: EpisodeId) -> Path:
    place = Path(task_folders([episode.task])[episode.task], f"seed-{episode.seed}")
    for number in itertools.count(1):
        run = Path(f"{output.absolute()}{f'-{number}' * (number > 1)}")
        try:
            if not (run / MANIFEST).exists():  # `harness run` would take ours for a forgery
                (run / place).mkdir(parents=True)
                break
        except FileExistsError:
            continue
        except OSError as error:
            raise ConfigError(
                f"can't write {run / place}: {error.strerror}; name another folder with --output"
            ) from None
    return run / place
