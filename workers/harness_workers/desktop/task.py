"""What a task on the desktop is, and what its grader may look at."""

import os
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MAX_FILE_BYTES = 16 << 20


@dataclass(frozen=True)
class Evidence:
    """The home folder, and the calls `windows` and `elements`.

    Whoever used the desktop chose what lies there, so no link is followed and no pipe opened.
    """

    home: Path
    windows: Callable[[], list[dict[str, Any]]]
    elements: Callable[..., dict[str, Any]]

    def text(self, name: str) -> str | None:
        """A plain file's text, or None if there is none, or it is too large."""
        path = self._plain(name)
        try:
            if not path or not path.is_file():
                return None
            with os.fdopen(
                os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb"
            ) as file:
                content = file.read(MAX_FILE_BYTES + 1) or b""
        except OSError:
            return None
        return content.decode(errors="replace") if len(content) <= MAX_FILE_BYTES else None

    def names(self, folder: str) -> set[str] | None:
        """What a folder holds, or None if there is no such folder."""
        path = self._plain(folder)
        try:
            return {each.name for each in path.iterdir()} if path else None
        except OSError:
            return None

    def _plain(self, name: str) -> Path | None:
        path = self.home.resolve() / name
        return path if os.path.realpath(path) == str(path) else None


@dataclass(frozen=True)
class Task:
    instruction: str
    grade: Callable[[Evidence], Mapping[str, bool]]
    """Claims in words, and whether each holds. All must."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Texts by their path in the home folder. A path that ends in / is a folder."""
    start: Sequence[Sequence[str]] = ()
    """What is open at the start: each an app's name and its arguments."""


TaskMaker = Callable[[random.Random], Task]
