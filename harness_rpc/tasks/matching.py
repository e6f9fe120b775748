"""Pairs the expected mutations with those that happened, each with one of its own."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from harness_rpc.errors import EvaluationError
from harness_rpc.tasks.task import (
    EnumMatchVariable,
    MutationVariable,
    StateMutationMatch,
    StateMutationMatchEvalConfig,
)

MAX_SECONDS = 20
_SHOWN = 3

# For each expected mutation, the numbers of the actual ones that could be it.
Candidates = list[list[int]]


class _Change(NamedTuple):
    """An actual mutation, with its names in lower case, as SQLite tells none apart by case."""

    table: str
    action: str
    values: dict[str, Any]
    before: dict[str, Any]

    def __str__(self) -> str:
        keyed = {"id": self.values["id"]} if "id" in self.values else {}
        shown = keyed | {c: self.values[c] for c in self.before} if self.before else self.values
        return _describe(self.action, self.table, shown)


def match(
    config: StateMutationMatchEvalConfig, mutations: Sequence[Mapping[str, Any]]
) -> tuple[bool, str]:
    expected, strict = config.mutations, not config.allow_unexpected
    actual = [
        _Change(m["tablename"].lower(), m["action"], _lower(m["values"]), _lower(m.get("before")))
        for m in mutations
    ]
    candidates = [
        [at for at, change in enumerate(actual) if not any(_differences(want, change, strict))]
        for want in expected
    ]
    pairs = _pair(candidates)
    if len(pairs) == len(expected):
        consistent = _Search(expected, actual).solve(candidates)
        if consistent is None:
            return False, _clash(expected, actual, pairs)
        pairs = consistent
    taken = set(pairs.values())
    spare = [change for at, change in enumerate(actual) if at not in taken]
    if missing := [want for at, want in enumerate(expected) if at not in pairs]:
        misses = [_miss(want, spare, strict) for want in missing[:_SHOWN]]
        return False, _listed(misses, len(missing))
    if spare and strict:
        return False, _listed([f"unexpected {change}" for change in spare[:_SHOWN]], len(spare))
    return True, "the database changed as expected" if expected else "the database is unchanged"


def _lower(values: Mapping[str, Any] | None) -> dict[str, Any]:
    return {column.lower(): value for column, value in (values or {}).items()}


def _differences(want: StateMutationMatch, change: _Change, strict: bool) -> Iterator[str]:
    """Variables aside, which only the whole pairing can settle."""
    if want.tablename.lower() != change.table:
        yield "the table differs"
    if want.action != change.action:
        yield f"the action is not {want.action}"
    for column, value in want.values.items():
        if column.lower() not in change.values:
            yield f"there is no column {column}, or it is ignored"
        elif not isinstance(value, MutationVariable):
            allowed = value.values if isinstance(value, EnumMatchVariable) else [value]
            if (got := change.values[column.lower()]) not in allowed:
                yield f"{column} is {got!r:.80}, not {_show(value)}"
    if strict and change.before:
        named = {column.lower() for column in want.values}
        yield from (f"{column} changed too" for column in change.before if column not in named)


def _pair(candidates: Candidates) -> dict[int, int]:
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


def _uses(expected: Sequence[StateMutationMatch]) -> dict[str, list[tuple[int, str]]]:
    """Where each variable stands that stands more than once."""
    uses: dict[str, list[tuple[int, str]]] = {}
    for at, want in enumerate(expected):
        for column, value in want.values.items():
            if isinstance(value, MutationVariable):
                uses.setdefault(value.name, []).append((at, column.lower()))
    return {name: places for name, places in uses.items() if len(places) > 1}


class _Search:
    """Tries values for one variable after another, for as long as a whole pairing remains."""

    def __init__(self, expected: Sequence[StateMutationMatch], actual: Sequence[_Change]) -> None:
        self._uses, self._actual = list(_uses(expected).values()), actual

    def solve(self, candidates: Candidates) -> dict[int, int] | None:
        deadline = time.monotonic() + MAX_SECONDS
        trail = [iter([candidates])]
        while trail:
            if time.monotonic() > deadline:
                raise EvaluationError(
                    f"the mutations' variables could not be settled in {MAX_SECONDS} s; "
                    "name more columns, so that fewer rows look alike"
                )
            if (narrowed := next(trail[-1], None)) is None:
                trail.pop()
            elif len(pairs := _pair(narrowed)) == len(narrowed):
                if len(trail) > len(self._uses):
                    return pairs
                trail.append(self._bindings(narrowed, self._uses[len(trail) - 1]))
        return None

    def _bindings(
        self, candidates: Candidates, places: list[tuple[int, str]]
    ) -> Iterator[Candidates]:
        by_value: list[dict[Any, list[int]]] = [{} for _ in places]
        for groups, (at, column) in zip(by_value, places, strict=True):
            for change in candidates[at]:
                groups.setdefault(self._actual[change].values[column], []).append(change)
        for value in by_value[0]:
            if all(value in groups for groups in by_value):
                narrowed = list(candidates)
                for groups, (at, _) in zip(by_value, places, strict=True):
                    # One mutation may hold the variable in two columns.
                    whole = narrowed[at] is candidates[at]
                    narrowed[at] = groups[value] if whole else [*{*narrowed[at]} & {*groups[value]}]
                yield narrowed


def _show(value: object) -> str:
    if isinstance(value, MutationVariable):
        return f"${value.name}"
    if isinstance(value, EnumMatchVariable):
        return " or ".join(map(_show, value.values[:10]))
    return f"{value!r:.80}"


def _describe(action: str, table: str, values: Mapping[str, Any]) -> str:
    columns = [f"{column}={_show(value)}" for column, value in values.items()]
    return f"{action} {table} ({', '.join(columns[:10])}{', ...' * (len(columns) > 10)})"


def _miss(want: StateMutationMatch, spare: Sequence[_Change], strict: bool) -> str:
    missing = f"missing {_describe(want.action, want.tablename, want.values)}"
    near = [change for change in spare if change.table == want.tablename.lower()]
    if not near:
        tables = ", ".join(sorted({change.table for change in spare})[:10])
        return f"{missing}: " + (
            f"other changes are only in {tables}" if spare else "nothing is near"
        )
    nearest = min(
        near, key=lambda c: (c.action != want.action, len([*_differences(want, c, strict)]))
    )
    why = ", ".join(list(_differences(want, nearest, strict))[:5])
    return f"{missing}: the nearest is {nearest}, where {why}"


def _clash(
    expected: Sequence[StateMutationMatch], actual: Sequence[_Change], pairs: Mapping[int, int]
) -> str:
    """`pairs` fit but for the variables, so at least one of those has two values."""
    clashes = []
    for name, places in _uses(expected).items():
        seen = {
            actual[pairs[at]].values[column]: f"{expected[at].tablename}.{column}"
            for at, column in places
        }
        if len(seen) > 1:
            values = " but ".join([f"{_show(v)} in {place}" for v, place in seen.items()][:2])
            clashes.append(f"the variable {name} is {values}")
    return _listed(clashes[:_SHOWN], len(clashes))


def _listed(shown: list[str], count: int) -> str:
    return "; ".join(shown + [f"and {count - len(shown)} more"] * (count > len(shown)))
