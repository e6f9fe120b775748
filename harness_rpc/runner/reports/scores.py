"""The arithmetic of a report."""

import math
from collections import Counter
from collections.abc import Collection, Mapping

import msgspec

from harness_rpc.episodes.endings import describe_ending
from harness_rpc.episodes.summary import UNJUDGED, EpisodeId, Summary

_Z_95 = 1.959963984540054


class Rate(msgspec.Struct, frozen=True):
    """A share of successes with its 95% Wilson interval. With no episodes, these are None."""

    passed: int
    of: int
    rate: float | None = None
    low: float | None = None
    high: float | None = None


class EndingCount(msgspec.Struct, frozen=True):
    """How many episodes ended in one way."""

    ended_by: str | None  # None for summaries of 0.1.0
    text: str
    episodes: int


class EpisodeStats(msgspec.Struct, frozen=True, kw_only=True):
    """Counts and means. Passed, failed, unrated and the two errors add up to `episodes`.

    The rates leave out tasks that do not define success.
    """

    episodes: int
    passed: int
    failed: int  # includes the agent's errors and timeouts
    unrated: int  # the same, and the scored ones, of tasks that do not define success
    agent_errors: int
    timeouts: int
    worker_errors: int
    provider_errors: int
    success: Rate
    success_without_errors: Rate
    mean_reward: float | None
    mean_process_score: float | None
    mean_steps: float | None
    endings: list[EndingCount]  # the most common first

    @property
    def errors(self) -> int:
        return self.worker_errors + self.provider_errors


class RewardComparison(msgspec.Struct, frozen=True, kw_only=True):
    """Two runs' rewards, on their shared episodes of tasks that do not define success."""

    shared: int
    first_mean: float | None
    second_mean: float | None
    first_higher: int
    second_higher: int
    p_value: float  # the sign test, two-sided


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
    rewards: RewardComparison | None  # these episodes are not among `shared`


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


def unrated_tasks(summaries: Collection[Summary]) -> set[str]:
    """The tasks that do not define success.

    One verdict shows that a task does. Its episodes without one then count as failed, or an agent
    could avoid a failure by stopping before the environment first shows its flag.
    """
    undefined = {s.task for s in summaries if s.status not in UNJUDGED and s.success is None}
    defined = {s.task for s in summaries if s.status == "scored" and s.success is not None}
    if undefined and not defined:
        return {summary.task for summary in summaries}  # also those that had only errors
    return undefined - defined


def aggregate(summaries: Collection[Summary], unrated: Collection[str]) -> EpisodeStats:
    statuses = Counter(summary.status for summary in summaries)
    judged = [summary for summary in summaries if summary.status not in UNJUDGED]
    passed = sum(summary.passed for summary in judged)
    rated = sum(summary.task not in unrated for summary in judged)
    return EpisodeStats(
        episodes=len(summaries),
        passed=passed,
        failed=rated - passed,
        unrated=len(judged) - rated,
        agent_errors=statuses["agent_error"],
        timeouts=statuses["timeout"],
        worker_errors=statuses["worker_error"],
        provider_errors=statuses["provider_error"],
        success=wilson(passed, sum(summary.task not in unrated for summary in summaries)),
        success_without_errors=wilson(passed, rated),
        mean_reward=_mean([summary.reward for summary in judged]),
        mean_process_score=_mean([summary.process_score for summary in judged]),
        mean_steps=_mean([summary.steps for summary in judged]),
        endings=_count_endings(summaries),
    )


def _count_endings(summaries: Collection[Summary]) -> list[EndingCount]:
    endings = []
    for ended_by, count in Counter(summary.ended_by for summary in summaries).most_common():
        steps = [s.steps for s in summaries if s.ended_by == ended_by and s.steps is not None]
        text = describe_ending(ended_by, min(steps, default=None), max(steps, default=None))
        endings.append(EndingCount(ended_by, text, count))
    return endings


def compare(
    names: tuple[str, str], first: Mapping[EpisodeId, Summary], second: Mapping[EpisodeId, Summary]
) -> Comparison:
    unrated = unrated_tasks([*first.values(), *second.values()])
    judged = [
        (one, other)
        for episode, one in first.items()
        if (other := second.get(episode)) and {one.status, other.status}.isdisjoint(UNJUDGED)
    ]
    pairs = Counter((one.passed, other.passed) for one, other in judged if one.task not in unrated)
    rewards = [
        (one.reward, other.reward)
        for one, other in judged
        if one.task in unrated and one.reward is not None and other.reward is not None
    ]
    shared, both = pairs.total(), pairs[True, True]
    only_first, only_second = pairs[True, False], pairs[False, True]
    return Comparison(
        first=names[0],
        second=names[1],
        shared=shared,
        left_out=len(first.keys() | second.keys()) - shared - len(rewards),
        first_success=wilson(both + only_first, shared),
        second_success=wilson(both + only_second, shared),
        only_first_passed=only_first,
        only_second_passed=only_second,
        p_value=mcnemar(only_first, only_second),
        rewards=_compare_rewards(rewards) if rewards else None,
    )


def _compare_rewards(pairs: list[tuple[float, float]]) -> RewardComparison:
    first_higher = sum(first > second for first, second in pairs)
    second_higher = sum(second > first for first, second in pairs)
    return RewardComparison(
        shared=len(pairs),
        first_mean=_mean([first for first, _ in pairs]),
        second_mean=_mean([second for _, second in pairs]),
        first_higher=first_higher,
        second_higher=second_higher,
        p_value=mcnemar(first_higher, second_higher),
    )


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return math.fsum(value / len(known) for value in known) if known else None
