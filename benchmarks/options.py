"""What the user asked of a suite."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Options:
    scene_patterns: tuple[str, ...] = ("*",)
    contender_patterns: tuple[str, ...] = ("*",)
    effort: float = 1.0
    # Whether the results go into the docs. A suite that draws a chart saves it only if so.
    write: bool = False

    def scenes(self, offered: Iterable[str]) -> list[str]:
        """Those of a suite's scenes that the user picked."""
        return _matching(offered, self.scene_patterns)

    def contenders(self, offered: Iterable[str]) -> list[str]:
        """Those of a suite's contenders that the user picked."""
        return _matching(offered, self.contender_patterns)

    def seconds(self, usual: float) -> float:
        """How long to sample something that a default run samples for `usual` seconds."""
        return usual * self.effort


def _matching(names: Iterable[str], patterns: tuple[str, ...]) -> list[str]:
    return [name for name in names if any(fnmatchcase(name, pattern) for pattern in patterns)]
