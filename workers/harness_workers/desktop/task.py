"""What a task on the desktop is, and what its grader may look at."""

import os
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MAX_FILE_BYTES = 16 << 20


@dataclass(frozen=True)
class FinalDesktop:
    """What a grader can inspect: the home folder, and the calls `windows` and `elements`.

    The agent controls the home folder, so no link is followed and no pipe is opened. `read`
    has each path that `text` or `names` was given, with whether it was there.
    """

    home: Path
    windows: Callable[[], list[dict[str, Any]]]
    elements: Callable[..., dict[str, Any]]
    read: dict[str, bool] = field(default_factory=dict, init=False)

    def text(self, name: str) -> str | None:
        """Reads a file.

        Args:
            name: Its path within the home folder.

        Returns:
            Its text, or None if it is missing, not a regular file, behind a link or over 16 MiB.
        """
        path, self.read[name] = self._path_without_links(name), False
        try:
            if not path or not path.is_file():
                return None
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            with os.fdopen(os.open(path, flags), "rb") as file:
                content = file.read(MAX_FILE_BYTES + 1) or b""
        except OSError:
            return None
        self.read[name] = len(content) <= MAX_FILE_BYTES
        return content.decode(errors="replace") if self.read[name] else None

    def names(self, folder: str) -> set[str] | None:
        """Lists a folder.

        Args:
            folder: Its path within the home folder.

        Returns:
            The names in it, or None if it is missing or behind a link.
        """
        path = self._path_without_links(folder)
        try:
            names = {each.name for each in path.iterdir()} if path else None
        except OSError:
            names = None
        self.read[folder] = names is not None
        return names

    def _path_without_links(self, name: str) -> Path | None:
        path = self.home.resolve() / name
        return path if os.path.realpath(path) == str(path) else None


@dataclass(frozen=True)
class Task:
    """One episode's task on the desktop.

    Args:
        instruction: What the agent is told.
        grade: Takes the desktop's final state, and returns one or more claims in words, each with
            True or False. The episode succeeds if all are true.
        files: Texts to write first, by path in the home folder. A path ending in / is a folder.
        start: The programs to open first, each as an app's name followed by its arguments.
    """

    instruction: str
    grade: Callable[[FinalDesktop], Mapping[str, bool]]
    files: Mapping[str, str] = field(default_factory=dict)
    start: Sequence[Sequence[str]] = ()


TaskMaker = Callable[[random.Random], Task]
