import asyncio
import itertools
import random

import pytest

from harness_rpc.tasks import (
    CustomEvalConfig,
    EnumMatchVariable,
    EvaluationError,
    MutationVariable,
    StateMutationMatch,
    StateMutationMatchEvalConfig,
    Task,
    Unchanged,
    evaluate,
)


def want(table="t", action="INSERT", **values):
    return StateMutationMatch(table, action, values)


def did(table="t", action="INSERT", before=None, **values):
    return {"tablename": table, "action": action, "values": values, "before": before}


def verdict(config, **state):
    result = asyncio.run(evaluate(Task("x", "Do it.", "/", config), state))
    return result.success, result.reason


def matched(expected, actual, **options):
    return verdict(StateMutationMatchEvalConfig(expected, **options), mutations=actual)


def test_order_and_the_case_of_names_do_not_matter():
    expected = [want(a=EnumMatchVariable([1, 2])), want("T", "insert", A=1)]
    for actual in itertools.permutations([did(a=1, b=0), did(a=2, b=0)]):
        assert matched(expected, list(actual))[0]


def test_an_unexpected_row_or_column_fails_unless_it_is_allowed():
    expected, update = [want("t", "UPDATE", a=1)], did("t", "UPDATE", {"a": 0}, a=1, b=5)
    for actual, words in [
        ([update, did("u", c=3)], "unexpected INSERT u (c=3)"),
        ([update | {"before": {"a": 0, "b": 4}}], "b changed too"),
    ]:
        success, reason = matched(expected, actual)
        assert not success
        assert words in reason
        assert matched(expected, actual, allow_unexpected=True)[0]


def test_the_reason_shows_the_nearest_miss():
    actual = [did(item="tea", size="S"), did(item="latte", size="S"), did("u", item="latte")]
    assert matched([want(item="latte", size="L")], actual) == (
        False,
        "missing INSERT t (item='latte', size='L'): "
        "the nearest is INSERT t (item='latte', size='S'), where size is 'S', not 'L'",
    )
    assert not matched([want(a=1)] * 2, [did(a=1)])[0]


def test_a_variable_has_one_value_throughout():
    order = MutationVariable("order")
    expected = [want("orders", id=order), want("items", order_id=order)]
    assert matched(expected, [did("items", order_id=7), did("orders", id=7)])[0]
    assert matched(expected, [did("items", order_id=8), did("orders", id=7)]) == (
        False,
        "the variable order is 7 in orders.id but 8 in items.order_id",
    )


def test_matching_agrees_with_trying_every_order():
    def fits(expected, actual):
        bound = {}
        return all(
            row["values"][column]
            == (bound.setdefault(value, row["values"][column]) if value in names else value)
            for wanted, row in zip(expected, actual, strict=True)
            for column, value in wanted.values.items()
        )

    chance, names, verdicts = random.Random(0), [MutationVariable(name) for name in "xyz"], set()
    for _ in range(400):
        expected = [want(**{c: chance.choice([0, 1, *names]) for c in "ab"}) for _ in range(4)]
        actual = [did(a=chance.randrange(2), b=chance.randrange(2)) for _ in range(4)]
        right = any(fits(expected, order) for order in itertools.permutations(actual))
        success, reason = matched(expected, actual)
        assert (success, bool(reason)) == (right, True)
        verdicts.add(right)
    assert verdicts == {True, False}


def test_hundreds_of_rows_that_look_alike_are_matched():
    expected = [want(t, id=MutationVariable(str(n))) for n in range(100) for t in "ab"]
    assert matched(expected, [did(t, id=n) for t in "ab" for n in range(100)])[0]


def test_one_wrong_row_among_many_that_look_alike_is_a_failure_and_no_error():
    expected = [want(t, id=MutationVariable(str(n))) for n in range(30) for t in "ab"]
    actual = [did("a", id=n) for n in range(30)] + [did("b", id=n + 1) for n in range(30)]
    assert not matched(expected, actual)[0]


def test_another_row_that_is_made_to_look_like_the_right_one_does_not_pass():
    expected = [want("t", "UPDATE", label=Unchanged("Work"), street="new")]
    right = did("t", "UPDATE", {"street": "old"}, label="Work", street="new")
    assert matched(expected, [right])[0]
    success, reason = matched(expected, [right | {"before": {"street": "old", "label": "Home"}}])
    assert (success, reason.endswith("where label was 'Home'")) == (False, True)


def test_a_new_row_that_gets_a_deleted_ones_id_is_a_deletion_and_an_insertion():
    expected = [want("t", "DELETE", item="tea"), want(item="milk")]
    assert matched(expected, [did("t", "UPDATE", {"item": "tea"}, id=1, item="milk")])[0]
    # A row that is only edited is neither deleted nor new.
    edited = [did("t", "UPDATE", {"n": 1}, item="tea", n=2), did(item="milk", n=1)]
    assert not matched([expected[0], want(n=2)], edited, allow_unexpected=True)[0]


@pytest.mark.parametrize(
    ("wanted", "got", "same"),
    [(1, 1.0, True), (True, 1, True), (1, "1", False), (None, "", False), (None, None, True)],
)
def test_values_are_equal_as_sqlite_has_it(wanted, got, same):
    assert matched([want(a=wanted)], [did(a=got, json=[1])])[0] == same


def test_a_mutation_of_another_form_is_an_error():
    with pytest.raises(EvaluationError, match="not a dict of tablename"):
        matched([], [{"table": "t"}])


def test_a_score_fn_may_be_async_or_not_and_give_a_reason_or_not():
    async def later(state):
        return state.url == state["url"] == "u", "why"

    assert verdict(CustomEvalConfig(later), url="u") == (True, "why")
    assert verdict(CustomEvalConfig(lambda state: bool(state.custom)))[0] is False


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (CustomEvalConfig(lambda state: 1 / 0), "raised ZeroDivisionError"),
        (CustomEvalConfig(lambda state: state.cart), "has no 'cart'"),
        (CustomEvalConfig(lambda state: None), "returned None"),
        (CustomEvalConfig(lambda state: ("no", False)), "must give a bool"),
        (StateMutationMatchEvalConfig([]), "no database"),
    ],
)
def test_what_cannot_be_scored_is_an_error_and_no_verdict(config, words):
    with pytest.raises(EvaluationError, match=words):
        verdict(config)
