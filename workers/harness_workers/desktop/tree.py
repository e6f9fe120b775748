"""The accessibility tree. A frozen program hangs pyatspi, so that has a process of its own."""

import contextlib
import json
import os
import select
import subprocess
from collections.abc import Iterator
from time import monotonic
from typing import Any

from .display import Box
from .session import HERE, Session

SYSTEM_PYTHON = "/usr/bin/python3"
_PUBLISH_SECONDS = 10  # a window with no tree by then will never have one
_ACT_SECONDS = 3  # at least, as aiming at an element of a page takes a while
_SPARE_SECONDS = 0.3  # for the reader to end its own answer

Table = dict[str, Any]


class _Hung(Exception):
    pass


class _Reader:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._start()

    def _start(self) -> None:
        self._process = self._session.start(
            [SYSTEM_PYTHON, "-BEs", "-m", "reader"],
            cwd=HERE,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self._unread, self.started = b"", False

    def ready(self, deadline: float) -> bool | None:
        """None while it starts, and False if it found no bus."""
        try:
            self.started = self.started or self._line(deadline) == {}
        except TimeoutError:
            return None
        except EOFError:
            return False
        return True

    def ask(self, call: str, deadline: float, **arguments: Any) -> Iterator[Table]:
        """The parts of the answer. Past the deadline it starts afresh and raises _Hung."""
        assert self._process.stdin
        try:
            self._process.stdin.write(json.dumps({"call": call, **arguments}).encode() + b"\n")
            while "done" not in (part := self._line(deadline)):
                yield part
        except (OSError, EOFError):
            self._session.stop(self._process)
            self._start()
            raise _Hung from None

    def _line(self, deadline: float) -> Table:
        assert self._process.stdout
        while b"\n" not in self._unread:
            if not select.select([self._process.stdout], [], [], max(deadline - monotonic(), 0))[0]:
                raise TimeoutError
            if not (more := os.read(self._process.stdout.fileno(), 1 << 20)):
                raise EOFError
            self._unread += more
        line, _, self._unread = self._unread.partition(b"\n")
        return dict(json.loads(line))


class Tree:
    def __init__(self, session: Session, seconds: float) -> None:
        self._reader, self._seconds = _Reader(session), seconds
        self._ids: dict[str, str] = {}
        self._elements: dict[str, tuple[str, str | None]] = {}  # by id: its key and its window
        self._slow: list[str] = []
        self._first_seen: dict[str, float] = {}

    def elements(self, windows: list[Table], only: str | None, **wanted: Any) -> Table:
        """`windows` is all of them, the front one first."""
        deadline = monotonic() + self._seconds
        if not (ready := self._reader.ready(deadline)):
            if ready is None:
                return _answer([], "not_ready", "the reader of the tree is still starting")
            return _answer([], "no_bus", "this display has no accessibility bus, or no pyatspi")
        frames, silent = self._frames(deadline)
        owners = _pair(frames, windows)
        shown = [each for each in windows if only in (None, each["id"])]
        shown = [each for each in shown if wanted["include_hidden"] or not each["minimized"]]
        keys = _keys_to_read(frames, owners, [each["id"] for each in shown], everything=not only)

        found, cut = [], ""
        seconds = max(deadline - monotonic() - min(_SPARE_SECONDS, self._seconds / 4), 0.01)
        try:
            parts = self._reader.ask("elements", deadline, frames=keys, seconds=seconds, **wanted)
            for part in parts if self._reader.started else ():
                found += [self._with_id(each, owners) for each in part["elements"]]
                cut = part.get("cut", "")
        except _Hung:
            cut = "a program did not answer by the deadline"
        lacking = [each["id"] for each in shown if each["id"] not in owners.values()]
        if not self._reader.started or (silent and lacking):
            cut = cut or "a program does not answer"
        if cut:
            return _answer(found, "cut_short", cut)
        if young := [each for each in lacking if self._age(each) < _PUBLISH_SECONDS]:
            return _answer(found, "not_ready", f"no tree yet from {', '.join(young)}")
        return _answer(found, None, f"no tree from {', '.join(lacking)}" if lacking else "")

    def act(self, command: Table, screen: Box | None = None) -> Table:
        """Gives a `refusal`, if any. With `screen` it only rehearses.

        That gives the element's `window`, `by_typing`, and for a click `points` and `in_popup`.
        """
        if command["element"] not in self._elements:
            return {"refusal": "was never listed in this episode"}
        key, window = self._elements[command["element"]]
        seconds = max(self._seconds, _ACT_SECONDS)
        deadline, answer = monotonic() + seconds, {"window": window}
        if not self._reader.ready(deadline):
            return {"refusal": "can't be reached; ask for the elements again"}
        request = {"key": key, "action": command["action"], "value": command.get("value")}
        try:
            for part in self._reader.ask(
                "act", deadline, **request, screen=screen, seconds=seconds / 4
            ):
                answer |= part
        except _Hung:
            return {"refusal": "belongs to a program that does not answer"}
        return answer

    def _frames(self, deadline: float) -> tuple[list[Table], bool]:
        frames, silent, asking = [], False, None
        with contextlib.suppress(_Hung):
            for part in self._reader.ask("frames", deadline, slow=self._slow):
                asking = part.get("asking", asking)
                silent |= "silent" in part
                frames += [part["frame"]] if "frame" in part else []
            return frames, silent
        self._slow += [asking] if asking else []
        return frames, True

    def _with_id(self, element: Table, owners: dict[str, str]) -> Table:
        key = element["key"]
        element["id"] = self._ids.setdefault(key, f"e{len(self._ids) + 1}")
        self._elements[element["id"]] = key, owners.get(element["frame"])
        return element

    def _age(self, window: str) -> float:
        return monotonic() - self._first_seen.setdefault(window, monotonic())


def _answer(elements: list[Table], status: str | None, detail: str) -> Table:
    return {"elements": elements, "status": status, "detail": detail}


def _pair(frames: list[Table], windows: list[Table]) -> dict[str, str]:
    """The window of each frame's key, by place and title: in a sandbox a pid tells nothing."""
    scored = []
    for frame in frames:
        for window in windows:
            ours, theirs = Box.of(*frame["rect"] or [0] * 4), Box.of(*window["rect"])
            overlap = ours.within(theirs).area / ours.around(theirs).area
            titled = frame["title"] == window["title"]
            if (titled and (overlap or window["minimized"])) or (
                overlap > 0.6 and frame["showing"]
            ):
                score = titled + overlap + (frame["active"] == window["active"]) / 100
                scored.append((score, frame["key"], window["id"]))
    owners: dict[str, str] = {}
    for _, key, window_id in sorted(scored, reverse=True):
        if key not in owners and window_id not in owners.values():
            owners[key] = window_id
    return owners


def _keys_to_read(
    frames: list[Table], owners: dict[str, str], windows: list[str], everything: bool
) -> list[str]:
    """The windows' frames in their order, then the pop-ups of the same programs."""
    chosen = [frame for window in windows for frame in frames if owners.get(frame["key"]) == window]
    programs = {frame["program"] for frame in chosen}
    popups = [
        frame
        for frame in frames
        if frame["key"] not in owners
        and frame["showing"]
        and (everything or frame["program"] in programs)
    ]
    return [frame["key"] for frame in chosen + popups]
