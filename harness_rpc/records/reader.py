"""Opens a record, at a cost that does not grow with its length."""

import os
import stat
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar, overload

import msgspec

from harness_rpc.errors import RecordError
from harness_rpc.kinds import Reason, kind_of, profile_dict
from harness_rpc.records.container import Entry, Source
from harness_rpc.records.contents import Contents, explaining, read_attachment
from harness_rpc.records.layout import COMMANDS, END, START
from harness_rpc.records.pictures import PictureReader
from harness_rpc.records.steps import Attempt, Moment, Step
from harness_rpc.v1 import desktop_pb2, record_pb2, worker_pb2
from harness_rpc.wire import free_form
from harness_rpc.wire.outcome import ENDINGS, ERROR, RECORD_FILE, VERDICT, Outcome

T = TypeVar("T")
_UNSCORED = ("agent_error", "timeout", "worker_error", "provider_error")


class _Lazy(Sequence[T]):
    """Reads an item each time that it is asked for."""

    def __init__(self, count: int, read: Callable[[int], T]) -> None:
        self._numbers, self._read = range(count), read

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return [self._read(number) for number in self._numbers[index]]
        if not -len(self) <= index < len(self):
            raise IndexError(f"the index is {index}, and the record has {len(self)} of these")
        return self._read(self._numbers[index])


class Record:
    """One episode, as far as its file went when it was opened. Threads may share it.

    In a file that was cut before its first message, the facts of the episode are empty.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with explaining(path):
            fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            self._close = weakref.finalize(self, os.close, fd)
            if not stat.S_ISREG(os.fstat(fd).st_mode):
                raise ValueError("it is not a file")
            self._source = source = Source(fd)
            self._contents = contents = Contents(source)
            self._pictures = PictureReader(source, contents.moments)
            start, began = self._message(contents.start, START, record_pb2.RecordedStart)
            end, _ = self._message(contents.end, END, record_pb2.RecordedEnd)
            self._kind = kind_of(start.profile) if contents.start else None
            self.profile: dict[str, Any] = profile_dict(start.profile) if contents.start else {}
            self.outcome = Outcome.of(end.outcome) if end.HasField("outcome") else None
            count = len(contents.moments)
            last = self._pictures.entries(count - 1)[-1].step if count else 0
        self.format_version = contents.format_version
        self.episode_id: str = start.episode_id
        self.task: str = start.task
        self.seed: int = start.seed
        # Of a task that the run defined.
        self.parameters: dict[str, Any] | None = free_form.loads(start.parameters_json or "null")
        self.instruction: str = start.instruction
        self.step_limit: int | None = start.step_limit or None
        self.has_images = not start.skip_images
        self.restored: bool = start.restored
        self.first_step: int = start.first_step
        self._began = began.time
        self.started_at = began.time / 1e9  # as `time.time()` on the worker's host
        self.complete = bool(contents.end)  # false if it was cut short, or is still being written
        self.ending = ENDINGS.get(end.header.ending)
        self.error: str | None = end.error or None
        self.omitted_rejections: int = end.omitted_rejections  # after the last attempt
        self._step_count = max(0, last - self.first_step)
        # What the worker itself said, which a replay compares.
        self.workers_outcome = self.outcome
        if VERDICT in contents.attachments:
            with suppress(msgspec.ValidationError):  # then it is a user's own, of the same name
                self.outcome = msgspec.convert(self.attachment(VERDICT), Outcome)

    @property
    def verdict(self) -> str:
        """As the run counted it: an agent that crashed or ran out of time has not passed."""
        told = self.attachment(ERROR) if ERROR in self._contents.attachments else None
        if isinstance(told, dict) and told.get("status") in _UNSCORED:
            return str(told["status"])
        if self.outcome:
            return "passed" if self.outcome.success else "failed"
        return "worker_error" if self.error else "unscored" if self.complete else "started"

    @property
    def steps(self) -> Sequence[Step]:
        """The commands that ran, each with the world before and after it."""
        return _Lazy(self._step_count, partial(self._checked, self._step))

    @property
    def attempts(self) -> Sequence[Attempt]:
        """Every command in order: also those rejected, and one on which the worker failed."""
        return _Lazy(len(self._contents.commands), partial(self._checked, self._attempt))

    @property
    def attempt_steps(self) -> Sequence[int]:
        """The step of each attempt, from the index alone: quick enough to bisect."""
        rows = self._contents.commands
        return _Lazy(len(rows), partial(self._checked, lambda number: rows[number].step))

    def command_messages(self) -> Iterator[record_pb2.RecordedCommand]:
        """The attempts as they are stored: much quicker, where a few numbers of each will do."""
        with self._reading():
            for number in range(len(self._contents.commands)):
                yield self._command(number)[0]

    @property
    def moments(self) -> Sequence[Moment]:
        """The first, one after each step, and some between where the world moves by itself."""
        return _Lazy(len(self._contents.moments), partial(self._checked, self._moment))

    @property
    def attachments(self) -> list[str]:
        """The names of what the run added."""
        return list(self._contents.attachments)

    def attachment(self, name: str) -> Any:
        if (found := self._contents.attachments.get(name)) is None:
            known = ", ".join(self.attachments) or "none"
            raise RecordError(f"{self.path} has no attachment {name!r}; it has: {known}")
        with self._reading():
            data = read_attachment(self._source, found)
            if found.media_type == "application/json":
                return free_form.loads(data)
            return data.decode() if found.media_type == "text/plain" else data

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __repr__(self) -> str:
        cut = "" if self.complete else ", cut short"
        return f"<Record {self.task or 'default'} seed {self.seed}: {self._step_count} steps{cut}>"

    def _reading(self) -> AbstractContextManager[None]:
        if not self._close.alive:
            raise RecordError(f"{self.path} is closed; read its images before closing it")
        return explaining(self.path)

    def _checked(self, read: Callable[..., T], *arguments: int) -> T:
        with self._reading():
            return read(*arguments)

    def _message(self, offset: int, channel: int, kind: Any) -> tuple[Any, Entry]:
        if not offset:
            return kind(), Entry(channel, 0, 0, 0, 0)
        if (entry := self._source.entry(offset)).channel != channel:
            raise ValueError(f"its index points to the wrong message at byte {offset}")
        return self._source.message(entry, kind), entry

    def _step(self, number: int) -> Step:
        step, commands = self.first_step + number, self._contents.commands
        tried = range(commands.first_of(step), commands.first_of(step + 1))
        *rejected, ran = map(self._attempt, tried)
        after = self._contents.moments.first_of(step + 1)
        return Step(
            **vars(ran),
            before=self._moment(after - 1),
            after=self._moment(after),
            rejected=rejected,
        )

    def _command(self, number: int) -> tuple[record_pb2.RecordedCommand, int]:
        step, offset = self._contents.commands[number]
        kept, entry = self._message(offset, COMMANDS, record_pb2.RecordedCommand)
        if not offset or entry.step != step:
            raise ValueError(f"command {number} is not where the index says")
        return kept, entry.time

    def _attempt(self, number: int) -> Attempt:
        kept, time = self._command(number)
        return Attempt(
            step=kept.step,
            seconds=(time - self._began) / 1e9,
            command=self._kind and self._kind.unpack(kept.command),
            executed=kept.verdict == worker_pb2.VERDICT_PASS,
            reasons=[Reason.from_message(reason) for reason in kept.reasons],
            reward=kept.reward,
            missed_periods=kept.missed_periods,
            tick_seconds=kept.tick_microseconds / 1e6,
            idle_seconds=kept.idle_microseconds / 1e6,
            error=kept.error or None,
            omitted_bytes=kept.omitted_bytes,
            omitted_rejections=kept.omitted_rejections,
            target=_target(kept.target) if kept.HasField("target") else None,
        )

    def _moment(self, number: int) -> Moment:
        entry = self._pictures.entries(number)[-1]
        kept = self._source.message(entry, record_pb2.RecordedMoment)
        step, state = kept.header.step, free_form.loads(kept.state_json)
        if not isinstance(state, dict):
            raise ValueError(f"the state at step {step} is not a JSON object")
        return Moment(
            number=number,
            step=step,
            seconds=(entry.time - self._began) / 1e9,
            state=state | {"step": step, "ended": bool(kept.header.ending)},
            image_error=kept.image_error or None,
            _decode=partial(self._checked, self._pictures.decode, number, kept.since_key),
            _calibrate=partial(self._checked, self._pictures.calibration, number),
        )


def _target(element: desktop_pb2.Element) -> dict[str, Any]:
    box = element.rect
    rect = [box.x, box.y, box.width, box.height] if element.HasField("rect") else None
    return {"role": element.role, "name": element.name, "rect": rect}


def record_file(path: Path) -> Path:
    path = path.expanduser()
    return path / RECORD_FILE if path.is_dir() else path


def open_record(path: str | os.PathLike[str]) -> Record:
    """Opens a record, or that in an episode's folder. Iterating it gives its steps."""
    return Record(record_file(Path(path)))
