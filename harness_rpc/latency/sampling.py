"""Times contenders in rounds, by turns, so that a machine's slow moment hits all of them alike."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from statistics import median
from time import perf_counter
from typing import TypeVar

ROUNDS = 5
Name = TypeVar("Name")


@dataclass
class Timing:
    """How long each call took, in seconds. Samples that were not added as rounds count as one."""

    samples: list[float] = field(default_factory=list)
    round_medians: list[float] = field(default_factory=list)

    def add_round(self, samples: Iterable[float]) -> None:
        samples = list(samples)
        self.samples += samples
        self.round_medians.append(median(samples))

    @property
    def rounds(self) -> list[float]:
        """Each round's median."""
        return self.round_medians or [median(self.samples)]

    @property
    def p50(self) -> float:
        """The median of the rounds' medians."""
        return median(self.rounds)

    @property
    def spread(self) -> float:
        """Half the distance from the fastest round to the slowest, as a share of `p50`."""
        return (max(self.rounds) - min(self.rounds)) / 2 / self.p50

    @property
    def p99(self) -> float:
        """Of all samples, by nearest rank. Of fewer than 100 it is the slowest."""
        return sorted(self.samples)[math.ceil(len(self.samples) * 0.99) - 1]


def turns(names: Iterable[Name], rounds: int = ROUNDS) -> Iterator[Name]:
    """Each name once a round. Each round starts one further along, so none always goes first."""
    order = list(names)
    for _ in range(rounds):
        yield from order
        order = order[1:] + order[:1]


def in_rounds(
    contenders: Mapping[Name, Callable[[], Iterable[float]]], rounds: int = ROUNDS
) -> dict[Name, Timing]:
    """Calls each contender once a round. It gives that round's samples, which it times itself."""
    timings = {name: Timing() for name in contenders}
    for name in turns(contenders, rounds):
        timings[name].add_round(contenders[name]())
    return timings


def time_calls(call: Callable[[], object], count: int) -> list[float]:
    samples = []
    for _ in range(count):
        start = perf_counter()
        call()
        samples.append(perf_counter() - start)
    return samples
