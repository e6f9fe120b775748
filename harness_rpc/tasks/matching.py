"""Whether the mutations that happened are the expected ones, and if not, the nearest miss."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from harness_rpc.errors import EvaluationError
from harness_rpc.tasks.pairing import Candidates, Places, pair, pair_consistently
from harness_rpc.tasks.task import (
    EnumMatchVariable,
    MutationVariable,
    StateMutationMatch,
    StateMutationMatchEvalConfig,
    Unchanged,
)
from harness_rpc.wire import free_form

_SHOWN = 3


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
    actual = _as_meant([*map(_read, mutations)], expected)
    candidates = _candidates(expected, actual, strict)
    pairs = pair(candidates)
    if len(pairs) == len(expected):
        rows = [change.values for change in actual]
        consistent = pair_consistently(candidates, list(_uses(expected).values()), rows)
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


def _read(mutation: Mapping[str, Any]) -> _Change:
    def cells(row: Mapping[str, Any]) -> dict[str, Any]:
        nested = (list, dict)  # as a JSON column holds them
        return {
            c.lower(): free_form.dumps(v) if isinstance(v, nested) else v for c, v in row.items()
        }

    try:
        values, before = cells(mutation["values"]), cells(mutation.get("before") or {})
        return _Change(mutation["tablename"].lower(), mutation["action"].upper(), values, before)
    except (AttributeError, KeyError, TypeError):
        raise EvaluationError(
            f"the worker's mutation {mutation!r:.80} is no dict of tablename, action and values"
        ) from None


def _as_meant(actual: list[_Change], expected: Sequence[StateMutationMatch]) -> list[_Change]:
    """SQLite gives a deleted last row's id to the next new one, and the two look like an update.

    So an update that nothing expects counts as both, if it removes a row that is to be deleted and
    makes one that is to be inserted.
    """
    if not {"DELETE", "INSERT"} <= {want.action for want in expected}:
        return actual
    wanted = set().union(*_candidates(expected, actual, strict=False))
    odd = [at for at, change in enumerate(actual) if change.action == "UPDATE" and at not in wanted]
    new = [_Change(actual[at].table, "INSERT", actual[at].values, {}) for at in odd]
    old = [
        _Change(actual[at].table, "DELETE", actual[at].values | actual[at].before, {}) for at in odd
    ]

    def fit_better(these: list[_Change], those: list[_Change]) -> set[int]:
        instead = [a._replace(values=b.values) for a, b in zip(these, those, strict=True)]
        fits = (_candidates(expected, each, strict=False) for each in (these, instead))
        return {n for ours, theirs in zip(*fits, strict=True) for n in {*ours} - {*theirs}}

    split = {odd[n]: [old[n], new[n]] for n in fit_better(old, new) & fit_better(new, old)}
    return [part for at, change in enumerate(actual) for part in split.get(at, [change])]


def _candidates(
    expected: Sequence[StateMutationMatch], actual: Sequence[_Change], strict: bool
) -> Candidates:
    index: dict[tuple[Any, ...], set[int]] = defaultdict(set)
    for at, (table, action, values, _) in enumerate(actual):
        for fact in [(), *values.items()]:
            index[table, action, *fact].add(at)

    found: dict[str, list[int]] = {}
    candidates = []
    for want in expected:
        # Those that differ in their variables alone have the same ones.
        given = {c.lower(): _allowed(value) for c, value in want.values.items()}
        kept = [c for c, value in want.values.items() if isinstance(value, Unchanged)]
        kind = want.tablename.lower(), want.action
        if (likeness := repr((kind, given, kept))) not in found:
            pools = [[index[*kind, c, value] for value in given[c]] for c in given if given[c]]
            fewest = min(pools, key=lambda parts: sum(map(len, parts)), default=[index[kind]])
            pool = sorted(set().union(*fewest))
            found[likeness] = [at for at in pool if not any(_differences(want, actual[at], strict))]
        candidates.append(found[likeness])
    return candidates


def _allowed(value: object) -> Sequence[object]:
    """Empty where any value will do."""
    if isinstance(value, EnumMatchVariable):
        return value.values
    if isinstance(value, MutationVariable):
        return []
    return [value.value if isinstance(value, Unchanged) else value]


def _differences(want: StateMutationMatch, change: _Change, strict: bool) -> Iterator[str]:
    """Variables aside, which only the whole pairing can settle."""
    if want.tablename.lower() != change.table:
        yield "the table differs"
    if want.action != change.action:
        yield f"the action is not {want.action}"
    for column, value in want.values.items():
        if column.lower() not in change.values:
            yield f"there is no column {column}, or it is ignored"
        elif (allowed := _allowed(value)) and (got := change.values[column.lower()]) not in allowed:
            yield f"{column} is {got!r:.80}, not {_show(value)}"
        elif isinstance(value, Unchanged) and column.lower() in change.before:
            yield f"{column} was {change.before[column.lower()]!r:.80}"
    if strict and change.before:
        named = {column.lower() for column in want.values}
        yield from (f"{column} changed too" for column in change.before if column not in named)


def _uses(expected: Sequence[StateMutationMatch]) -> dict[str, Places]:
    """Where each variable stands that stands more than once."""
    uses: dict[str, Places] = {}
    for at, want in enumerate(expected):
        for column, value in want.values.items():
            if isinstance(value, MutationVariable):
                uses.setdefault(value.name, []).append((at, column.lower()))
    return {name: places for name, places in uses.items() if len(places) > 1}


def _show(value: object) -> str:
    if isinstance(value, MutationVariable):
        return f"${value.name}"
    return " or ".join(f"{each!r:.80}" for each in _allowed(value)[:10])


def _describe(action: str, table: str, values: Mapping[str, Any]) -> str:
    columns = [f"{column}={_show(value)}" for column, value in values.items()]
    return f"{action} {table} ({', '.join(columns[:10])}{', ...' * (len(columns) > 10)})"


def _miss(want: StateMutationMatch, spare: Sequence[_Change], strict: bool) -> str:
    missing = f"missing {_describe(want.action, want.tablename, want.values)}"
    near = [change for change in spare if change.table == want.tablename.lower()]
    if not near:
        tables = ", ".join(sorted({change.table for change in spare})[:10])
        return f"{missing}: " + (
            f"other changes are only in {tables}" if spare else "no other row changed"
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
