"""Bipartite matching of expected to actual mutations, with one value for each variable."""

import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import filterfalse
from typing import Any

from harness_rpc.errors import EvaluationError

MAX_SECONDS = 20

# For each expected mutation, the indexes of the actual ones that could match it.
Candidates = list[list[int]]
# Each use of one variable: the expected mutation's index, and the column.
VariableUses = list[tuple[int, str]]
Rows = Sequence[Mapping[str, Any]]


def pair(candidates: Candidates) -> dict[int, int]:
    """A maximum matching, from expected index to actual index, by augmenting paths."""
    pairs: dict[int, int] = {}
    matched_to: dict[int, int] = {}
    for first in range(len(candidates)):
        reached_from: dict[int, int] = {}
        queue = [first]
        free: int | None = None
        for want in queue:
            free = next(filterfalse(matched_to.__contains__, candidates[want]), None)
            if free is not None:
                reached_from[free] = want
                break
            for change in candidates[want]:
                if change not in reached_from:
                    reached_from[change] = want
                    queue.append(matched_to[change])
        while free is not None:
            want = matched_to[free] = reached_from[free]
            released = pairs.get(want)
            pairs[want] = free
            free = released
    return pairs


def pair_consistently(
    candidates: Candidates, variables: Sequence[VariableUses], rows: Rows
) -> dict[int, int] | None:
    """A complete matching in which each variable has one value, by backtracking, or None."""
    deadline = time.monotonic() + MAX_SECONDS
    candidates = list(candidates)
    # First drop each value that some use of its variable can't have: it prunes the search.
    for places in variables:
        shared = set.intersection(*({rows[n][c] for n in candidates[at]} for at, c in places))
        for at, column in places:
            candidates[at] = [n for n in candidates[at] if rows[n][column] in shared]
    stack = [iter([candidates])]
    while stack:
        if time.monotonic() > deadline:
            raise EvaluationError(
                f"the mutations' variables could not be resolved in {MAX_SECONDS} s; "
                "name more columns, so that fewer rows look alike"
            )
        if (narrowed := next(stack[-1], None)) is None:
            stack.pop()
        elif len(pairs := pair(narrowed)) == len(narrowed):
            if len(stack) > len(variables):
                return pairs
            stack.append(_bindings(narrowed, variables[len(stack) - 1], rows))
    return None


def _bindings(candidates: Candidates, places: VariableUses, rows: Rows) -> Iterator[Candidates]:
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
