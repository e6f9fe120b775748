"""Finds a score in the state, which the agent can read."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from harness_rpc.client import Outcome
from harness_rpc.wire.diff import flatten

SCORES = ("success", "reward", "process_score")
_SCORE_NAME = re.compile(r"\.((\w+_)?(score|reward)|(is_)?success)$", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


class Ending(NamedTuple):
    """An episode's last state and its outcome."""

    state: Mapping[str, Any]
    outcome: Outcome


def find_leaks(endings: Sequence[Ending]) -> Iterator[str]:
    states = [dict(flatten(ending.state, "state")) for ending in endings]
    # A score that only equals the step count or the end flag tells an agent nothing new.
    known: list[list[Any]] = [
        [ending.outcome.steps for ending in endings],
        [ending.outcome.terminated for ending in endings],
    ]
    scores = {}
    for name in SCORES:
        values = [getattr(ending.outcome, name) for ending in endings]
        if None not in values and len(set(values)) > 1 and values not in known:
            scores[name] = values
    for path in dict.fromkeys(path for state in states for path in state):
        shown = [state.get(path) for state in states]
        # `settled` answers a command's `settle_ms`, which only the winning agent may have sent.
        if path in ("state.step", "state.ended", "state.settled"):
            continue
        if follows := [name for name, values in scores.items() if all(map(_shows, shown, values))]:
            yield f"{path} gave the outcome's {follows[0]} in all of {len(endings)} episodes"
        elif _SCORE_NAME.search(path):
            yield f"{path} is named like a score"


def _shows(shown: object, score: float) -> bool:
    if isinstance(shown, str):
        numbers = [] if isinstance(score, bool) else _NUMBER.findall(shown[:200])
        return any(_shows(float(number), score) for number in numbers)
    if shown is None:
        return not score
    return isinstance(shown, int | float) and abs(shown) < 1e300 and math.isclose(shown, score)
