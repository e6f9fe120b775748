import pytest

from harness_workers.gym.success import SuccessRule


@pytest.mark.parametrize(
    ("options", "flag", "values", "finished", "success"),
    [
        ({}, "success", [0.0, 1.0, 0.0], False, True),
        ({}, "success", [0.0, 0.0], True, False),
        ({}, "is_success", [0, 1], True, True),
        ({}, "is_success", [1, 0], True, False),
        ({}, "is_success", [0, 1], False, False),
        ({"at": "any"}, "is_success", [1, 0], True, True),
        ({"at": "last"}, "success", [1, 0], True, False),
        ({"at": "last"}, "lives", [3], True, False),
        ({}, "lives", [3], True, None),
        ({"needed_reward": 5}, "success", [0], True, True),
        ({"needed_reward": 6}, "success", [1], True, False),
    ],
)
def test_success_is_the_environments_own_flag(options, flag, values, finished, success):
    rule = SuccessRule(**options)
    for value in values:
        rule.see({flag: value})
    assert rule.outcome(5.0, False, finished)["success"] is success
