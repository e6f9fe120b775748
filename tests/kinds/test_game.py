import math
import random

import numpy as np
import pytest

from tests.kinds.rig import Rig

CONTROLS = {"keys": list("wasdqe"), "buttons": ["left", "right"]}


def game(**facts):
    return Rig({"kind": "game", "control_hz": 20, "controls": CONTROLS, **facts})


def test_the_worker_gets_every_default_and_whole_numbers_as_ints():
    rig = game()
    assert rig.send({"keys": ("w",), "dx": np.float32(4), "dy": -0.5}) == []
    assert repr(rig.plain) == "{'keys': ['w'], 'buttons': [], 'dx': 4, 'dy': -0.5}"
    assert rig.send({}) == []


@pytest.mark.parametrize(
    ("command", "checks"),
    [
        ({"key": ["w"]}, ["fields"]),
        ({"keys": "w"}, ["fields"]),
        ({"keys": [b"w"]}, ["fields"]),
        ({"dx": True}, ["fields"]),
        ({"dx": np.True_}, ["fields"]),
        ({"dy": "4"}, ["fields"]),
        ({"dx": np.array(True)}, ["fields"]),
        ({"dx": np.array(4.0), "keys": {"w", "a"}}, []),
        (["w"], ["fields"]),
        ({"dx": math.nan}, ["finite"]),
        ({"dy": -math.inf}, ["finite"]),
        ({"dx": 10**5000}, ["finite"]),
        ({"keys": ["W"]}, ["keys"]),
        ({"keys": ["z"]}, ["keys"]),
        ({"keys": ["w", "a", "w"]}, ["keys"]),
        ({"keys": ["left"], "buttons": ["w"]}, ["keys", "buttons"]),
        ({"buttons": ["left", "left"]}, ["buttons"]),
        ({"keys": list("wasd"), "buttons": ["left", "right"]}, []),
        ({"keys": list("wasdq")}, ["keys_down"]),
        ({"dx": 240, "dy": -320}, []),
        ({"dx": 240, "dy": -320.001}, ["turn"]),
        ({"dx": 1e308, "dy": 1e308}, ["turn"]),
    ],
)
def test_each_fault_fails_its_check(command, checks):
    assert game().send(command) == checks


def test_a_reason_has_the_value_the_limit_and_the_setting():
    rig = game(shield={"fairness": {"max_turn_px": 250}})
    rig.send({"dx": 300, "dy": 400})
    (reason,) = rig.reasons
    assert (reason.got, reason.limit) == (500, 250)
    assert str(reason) == (
        "turn: the mouse moves 500 px in one period; the limit is 250 (max_turn_px)"
    )


def test_a_turn_at_the_limit_passes_in_every_direction():
    rig = game()
    for degrees in range(360):
        angle = math.radians(degrees)
        assert rig.send({"dx": 400 * math.cos(angle), "dy": 400 * math.sin(angle)}) == []


@pytest.mark.parametrize(
    ("pace", "hertz"),
    [({}, 20), ({"max_hz": 35}, 35), ({"step_seconds": 1 / 49}, 49), ({"max_hz": 7.5}, 7.5)],
)
def test_press_rate_agrees_with_counting_every_press(pace, hertz):
    rig, rng = game(**pace), random.Random(hertz)
    presses, held, verdicts = [], set(), set()
    for _ in range(1500):
        if rng.random() < 0.1:
            rig.period += rng.randint(1, 4)
            held = set()
        keys = rng.sample(CONTROLS["keys"], rng.choice([0, 0, 1, 2, 4]))
        buttons = rng.sample(CONTROLS["buttons"], rng.choice([0, 0, 1]))
        now = rig.period
        new = [now] * len({*keys, *buttons} - held)
        count = sum(now - then < hertz for then in presses[-12:] + new)
        checks = rig.send({"keys": keys, "buttons": buttons})
        assert checks == (["press_rate"] if count > 12 else [])
        verdicts.add(bool(checks))
        if checks:
            assert rig.reasons[0].got == count
        else:
            presses, held = presses + new, {*keys, *buttons}
    assert verdicts == {True, False}


def test_a_restored_shield_judges_as_the_saved_one_did():
    rng = random.Random(0)
    commands = [{"keys": rng.sample("wasd", rng.randint(0, 2))} for _ in range(200)]
    rig, restored = game(), game()
    for command in [*commands[:37], {}, {"keys": []}]:
        rig.send(command)
    saved, restored.period = rig.shield.save(), rig.period
    expected = [rig.send(command) for command in commands]
    restored.shield.load(saved)
    assert [restored.send(command) for command in commands] == expected
    fresh = game()
    assert [fresh.send(command) for command in commands] != expected


def test_there_is_an_idle_command_only_while_something_is_held():
    rig = game()
    rig.send({"keys": ["w"], "dx": 999})
    assert rig.shield.idle_command is None
    rig.send({"buttons": ["left"]})
    assert rig.shield.idle_command == {"keys": [], "buttons": [], "dx": 0, "dy": 0}
    rig.send({"dx": 1})
    assert rig.shield.idle_command is None


def test_a_rejected_command_cannot_be_committed():
    rig = game()
    rig.send({"keys": ["z"]})
    with pytest.raises(RuntimeError):
        rig.shield.commit(0)


def test_a_game_that_lists_no_controls_takes_all_known_ones():
    rig = game(controls=None)
    assert rig.send({"keys": ["f5", "shift", "left"], "buttons": ["left", "middle"]}) == []
    assert rig.send({"keys": ["jump"]}) == ["keys"]
