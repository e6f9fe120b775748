"""The arithmetic of a report."""

import math
from collections import Counter
from collections.abc import Collection, Mapping

import msgspec

from harness_rpc.episodes.summary import UNJUDGED, EpisodeId, Summary

_Z_95 = 1.959963984540054


class Rate(msgspec.Struct, frozen=True):
    """A share of successes with its 95% Wilson interval. With no episodes, these are None."""

    passed: int
    of: int
    rate: float | None = None
    low: float | None = None
    high: float | None = None


class EpisodeStats(msgspec.Struct, frozen=True, kw_only=True):
    """Counts and means. Passed, failed, worker errors and provider errors add up to `episodes`."""

    episodes: int
    passed: int
    failed: int  # includes the agent's errors and timeouts
    agent_errors: int
    timeouts: int
    worker_errors: int
    provider_errors: int
    success: Rate
    success_without_errors: Rate
    mean_reward: float | None
    mean_process_score: float | None
    mean_steps: float | None

    @property
    def errors(self) -> int:
        return self.worker_errors + self.provider_errors


class Comparison(msgspec.Struct, frozen=True, kw_only=True):
    """Two runs on the tasks and seeds that both finished without a worker's or provider's error."""

    first: str
    second: str
    shared: int
    left_out: int  # in one run alone, or such an error in either
    first_success: Rate
    second_success: Rate
    only_first_passed: int
    only_second_passed: int
    p_value: float  # McNemar's exact test, two-sided


def wilson(passed: int, of: int) -> Rate:
    if of == 0:
        return Rate(0, 0)
    rate, z2_n = passed / of, _Z_95**2 / of
    centre = (rate + z2_n / 2) / (1 + z2_n)
    margin = math.sqrt(z2_n * rate * (1 - rate) + z2_n**2 / 4) / (1 + z2_n)
    low = 0.0 if passed == 0 else centre - margin
    high = 1.0 if passed == of else centre + margin
    return Rate(passed, of, rate, low, high)


def mcnemar(only_first: int, only_second: int) -> float:
    """The chance of a split at least this uneven, if each differing pair were a coin toss."""
    pairs = only_first + only_second
    scale = math.lgamma(pairs + 1) - pairs * math.log(2)
    tail = math.fsum(
        math.exp(scale - math.lgamma(k + 1) - math.lgamma(pairs - k + 1))
        for k in range(min(only_first, only_second) + 1)
    )
    return min(1.0, 2 * tail)


def aggregate(summaries: Collection[Summary]) -> EpisodeStats:
    statuses = Counter(summary.status for summary in summaries)
    judged = [summary for summary in summaries if summary.status not in UNJUDGED]
    passed = sum(summary.passed for summary in judged)
    return EpisodeStats(
        episodes=len(summaries),
        passed=passed,
        failed=len(judged) - passed,
        agent_errors=statuses["agent_error"],
        timeouts=statuses["timeout"],
        worker_errors=statuses["worker_error"],
        provider_errors=statuses["provider_error"],
        success=wilson(passed, len(summaries)),
        success_without_errors=wilson(passed, len(judged)),
        mean_reward=_mean([summary.reward for summary in judged]),
        mean_process_score=_mean([summary.process_score for summary in judged]),
        mean_steps=_mean([summary.steps for summary in judged]),
    )


def compare(
    names: tuple[str, str], first: Mapping[EpisodeId, Summary], second: Mapping[EpisodeId, Summary]
) -> Comparison:
    pairs = Counter(
        (one.passed, other.passed)
        for episode, one in first.items()
        if (other := second.get(episode)) and {one.status, other.status}.isdisjoint(UNJUDGED)
    )
    shared, both = pairs.total(), pairs[True, True]
    only_first, only_second = pairs[True, False], pairs[False, True]
    return Comparison(
        first=names[0],
        second=names[1],
        shared=shared,
        left_out=len(first.keys() | second.keys()) - shared,
        first_success=wilson(both + only_first, shared),
        second_success=wilson(both + only_second, shared),
        only_first_passed=only_first,
        only_second_passed=only_second,
        p_value=mcnemar(only_first, only_second),
    )


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return math.fsum(value / len(known) for value in known) if known else None
