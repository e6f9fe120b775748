"""Gives each expected mutation an actual one of its own, with one value for each variable."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harness_rpc.errors import EvaluationError

MAX_SECONDS = 20

# For each expected mutation, the numbers of the actual ones that could be it.
Candidates = list[list[int]]
# Where a variable stands: the expected mutation's number, and the column.
Places = list[tuple[int, str]]
Rows = Sequence[Mapping[str, Any]]


def pair(candidates: Candidates) -> dict[int, int]:
    """A largest pairing of expected with actual, by augmenting paths."""
    pairs: dict[int, int] = {}
    holder: dict[int, int] = {}
    for first in range(len(candidates)):
        reached_from: dict[int, int] = {}
        queue = [first]
        free: int | None = None
        for want in queue:
            for change in candidates[want]:
                if change not in holder:
                    reached_from[free := change] = want
                    break
            if free is not None:
                break
            for change in candidates[want]:
                if change not in reached_from:
                    reached_from[change] = want
                    queue.append(holder[change])
        while free is not None:
            want = holder[free] = reached_from[free]
            released = pairs.get(want)
            pairs[want] = free
            free = released
    return pairs


def pair_consistently(
    candidates: Candidates, variables: Sequence[Places], rows: Rows
) -> dict[int, int] | None:
    """Tries values for one variable after another, for as long as a whole pairing remains."""
    deadline = time.monotonic() + MAX_SECONDS
    candidates = list(candidates)
    # Else a row that fits nothing would be met anew for each order of the rows that look like it.
    for places in variables:
        shared = set.intersection(*({rows[n][c] for n in candidates[at]} for at, c in places))
        for at, column in places:
            candidates[at] = [n for n in candidates[at] if rows[n][column] in shared]
    trail = [iter([candidates])]
    while trail:
        if time.monotonic() > deadline:
            raise EvaluationError(
                f"the mutations' variables could not be settled in {MAX_SECONDS} s; "
                "name more columns, so that fewer rows look alike"
            )
        if (narrowed := next(trail[-1], None)) is None:
            trail.pop()
        elif len(pairs := pair(narrowed)) == len(narrowed):
            if len(trail) > len(variables):
                return pairs
            trail.append(_bindings(narrowed, variables[len(trail) - 1], rows))
    return None


def _bindings(candidates: Candidates, places: Places, rows: Rows) -> Iterator[Candidates]:
    """The candidates that are left by each value of one variable."""
    bound = {at for at, _ in places}
    taken = {own[0] for at, own in enumerate(candidates) if len(own) == 1 and at not in bound}
    by_value: list[dict[Any, list[int]]] = [{} for _ in places]
    for groups, (at, column) in zip(by_value, places, strict=True):
        for change in candidates[at]:
            if change not in taken:
                groups.setdefault(rows[change][column], []).append(change)
    for value in by_value[0]:
        if all(value in groups for groups in by_value):
            narrowed = list(candidates)
            for groups, (at, _) in zip(by_value, places, strict=True):
                # One mutation may hold the variable in two columns.
                whole = narrowed[at] is candidates[at]
                narrowed[at] = groups[value] if whole else [*{*narrowed[at]} & {*groups[value]}]
            yield narrowed
