"""Draws the images that a record lacks because nobody looked, by playing its commands again."""

import threading
from collections.abc import Callable

from harness_rpc.client import Env, Worker
from harness_rpc.errors import HarnessError, RecordError
from harness_rpc.frames import Pixels
from harness_rpc.records import Moment, Record
from harness_rpc.replay.comparing import check_replayable, reset_like

_COMMANDS_PER_CALL = 1000


class Redrawer:
    """Keeps one worker at the step last drawn, so that playing forward costs one tick a step."""

    def __init__(self, launch: Callable[[Record], Worker]) -> None:
        self._launch, self._lock = launch, threading.Lock()
        self._worker: Worker | None = None
        self._env: Env | None = None
        self._task = self._episode_id = ""
        self._images: dict[str, Pixels] = {}  # of the step at which `_env` stands
        self._failures: dict[str, str] = {}  # by task: a worker's start is too slow to try again

    def images(self, record: Record, moment: Moment) -> dict[str, Pixels]:
        """The moment's images. Raises HarnessError if the replay fails or comes out otherwise."""
        check_replayable(record)
        with self._lock:
            env = self._seek(record, moment.step)
            if not self._images:
                view = env.observe()
                if repr(view.state) != repr(moment.state):  # a NaN equals nothing
                    raise RecordError(f"a replay reaches another state at step {moment.step}")
                self._images = view.images
            return self._images

    def close(self) -> None:
        worker, self._worker, self._env = self._worker, None, None
        if worker:
            worker.close()

    def _seek(self, record: Record, step: int) -> Env:
        env = self._env
        if env is None or self._episode_id != record.episode_id or env.step > step:
            self._env, self._images = None, {}
            env = self._env = reset_like(record, self._worker_for(record))
            self._episode_id = record.episode_id
        for start in range(env.step, step, _COMMANDS_PER_CALL):
            self._images = {}
            steps = record.steps[start : min(step, start + _COMMANDS_PER_CALL)]
            env.ticks([each.command for each in steps])
        return env

    def _worker_for(self, record: Record) -> Worker:
        if self._worker is None or self._task != record.task:
            if cause := self._failures.get(record.task):
                raise RecordError(cause)
            self.close()
            try:
                self._worker, self._task = self._launch(record), record.task
            except HarnessError as error:
                self._failures[record.task] = str(error)
                raise
        return self._worker
