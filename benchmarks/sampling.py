"""Sampling for a time. A suite that is published fixes its counts: see `Options.sample`."""

from collections.abc import Callable, Mapping
from functools import partial
from time import perf_counter

from harness_rpc.latency.sampling import ROUNDS, Timing, in_rounds, time_calls, turns

__all__ = ["ROUNDS", "Timing", "block", "interleave", "turns"]


def block(call: Callable[[], object], seconds: float) -> list[float]:
    end, samples = perf_counter() + seconds, time_calls(call, 1)
    while perf_counter() < end:
        samples += time_calls(call, 1)
    return samples


def interleave(
    contenders: Mapping[str, Callable[[], object]], seconds: float, rounds: int = ROUNDS
) -> dict[str, Timing]:
    blocks = {name: partial(block, call, seconds / rounds) for name, call in contenders.items()}
    in_rounds(blocks, 1)
    return in_rounds(blocks, rounds)
