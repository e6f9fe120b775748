"""Times contenders side by side, so that a machine's slow minute hits all of them alike."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from time import perf_counter

ROUNDS = 5


@dataclass
class Timing:
    """How long each call took, in seconds."""

    samples: list[float] = field(default_factory=list)

    def percentile(self, percent: float) -> float:
        """By nearest rank, so always a time that was measured."""
        rank = math.ceil(len(self.samples) * percent / 100)
        return sorted(self.samples)[max(rank, 1) - 1]

    @property
    def p50(self) -> float:
        return self.percentile(50)

    @property
    def p99(self) -> float:
        return self.percentile(99)


def turns(names: Iterable[str], rounds: int = ROUNDS) -> Iterator[str]:
    """Each name once a round. Each round starts one further along, so none always goes first."""
    order = list(names)
    for _ in range(rounds):
        yield from order
        order = order[1:] + order[:1]


def block(call: Callable[[], object], seconds: float) -> list[float]:
    """Calls again and again for that long, and at least once; gives each call's duration."""
    samples = []
    end = perf_counter() + seconds
    while True:
        start = perf_counter()
        call()
        finish = perf_counter()
        samples.append(finish - start)
        if finish >= end:
            return samples


def interleave(
    contenders: Mapping[str, Callable[[], object]], seconds: float, rounds: int = ROUNDS
) -> dict[str, Timing]:
    """Warms each contender up, then samples each for `seconds` in all, in blocks that alternate."""
    for call in contenders.values():
        block(call, seconds / rounds / 2)
    timings = {name: Timing() for name in contenders}
    for name in turns(contenders, rounds):
        timings[name].samples += block(contenders[name], seconds / rounds)
    return timings
