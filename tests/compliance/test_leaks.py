from types import SimpleNamespace

import pytest

from harness_rpc.compliance.leaks import Ending, find_leaks

# Steps, terminated, success, reward: a win, a loss and an episode that was cut short.
EPISODES = [(40, True, True, 7.0), (25, True, False, 2.0), (10, False, False, 0.0)]


def leaks(values, episodes=EPISODES):
    names = ("steps", "terminated", "success", "reward")
    outcomes = [
        SimpleNamespace(**dict(zip(names, each, strict=True)), process_score=None)
        for each in episodes
    ]
    return list(find_leaks([Ending({"x": v}, o) for v, o in zip(values, outcomes, strict=True)]))


@pytest.mark.parametrize(
    ("values", "score"),
    [
        ([True, False, False], "success"),
        ([True, None, None], "success"),
        ([7, 2, 0], "reward"),
        (["7 of 9", "2 of 9", "0 of 9"], "reward"),
    ],
)
def test_a_value_that_follows_a_score_is_a_leak(values, score):
    assert leaks(values) == [f"state.x gave the outcome's {score} in all of 3 episodes"]


@pytest.mark.parametrize("values", [[7, 2, 1], [0, 0, 0], [True, True, False], [10**400, 2, 0]])
def test_a_value_that_parts_from_every_score_once_is_no_leak(values):
    assert leaks(values) == []


def test_a_key_named_like_a_score_is_a_leak_whatever_it_holds():
    assert leaks([{"total_reward": 1}] * 3) == ["state.x.total_reward is named like a score"]


def test_a_step_count_is_no_leak_where_the_reward_is_for_lasting():
    assert leaks([9, 4], [(9, True, False, 9.0), (4, True, False, 4.0)]) == []


def test_an_answer_to_the_winners_own_wish_to_settle_is_no_leak():
    def ending(state, success):
        fields = {"steps": 2, "terminated": False, "reward": None, "process_score": None}
        return Ending(state, SimpleNamespace(success=success, **fields))

    assert not list(find_leaks([ending({"settled": True}, True), ending({}, False)]))
