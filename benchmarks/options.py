"""What the user asked of a suite, and so how many samples it takes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial

from harness_rpc.latency.sampling import ROUNDS, Name, Timing, in_rounds, time_calls

SMOKE_COUNT = 2


@dataclass(frozen=True)
class Options:
    scene_patterns: tuple[str, ...] = ("*",)
    contender_patterns: tuple[str, ...] = ("*",)
    smoke: bool = False

    def scenes(self, offered: Iterable[str]) -> list[str]:
        """Those of a suite's scenes that the user picked."""
        return _matching(offered, self.scene_patterns)

    def contenders(self, offered: Iterable[str]) -> list[str]:
        """Those of a suite's contenders that the user picked."""
        return _matching(offered, self.contender_patterns)

    def rounds(self, fixed: int = ROUNDS) -> int:
        return 1 if self.smoke else fixed

    def count(self, fixed: int) -> int:
        """The samples of one round."""
        return min(fixed, SMOKE_COUNT) if self.smoke else fixed

    def sample(self, calls: Mapping[Name, Callable[[], object]], count: int) -> dict[Name, Timing]:
        """Warms each call up, then times it `count` times in each round."""
        count = self.count(count)
        for call in calls.values():
            time_calls(call, max(1, count // 4))
        rounds = {name: partial(time_calls, call, count) for name, call in calls.items()}
        return in_rounds(rounds, self.rounds())


def _matching(names: Iterable[str], patterns: tuple[str, ...]) -> list[str]:
    return [name for name in names if any(fnmatchcase(name, pattern) for pattern in patterns)]
