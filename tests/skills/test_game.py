import math
import pickle
import random

import pytest

from harness_rpc import ConfigError, EpisodeEnded
from harness_rpc.skills import ChannelClash, Game, Rejected, Robot, SkillError


@pytest.fixture
def worker(serve):
    return serve("Glide")


@pytest.fixture
def game(worker):
    return Game(worker.reset("endless"))


def sent(worker):
    return worker.outcome().details["commands"]


def presses(commands, field, name):
    down = [name in command[field] for command in commands]
    return [n for n, now in enumerate(down) if now and not (n and down[n - 1])]


def test_taps_come_as_fast_as_the_cap_allows_and_no_faster(worker, game):
    game.tap("k", times=7)
    assert presses(sent(worker), "keys", "k") == [0, 2, 4, 30, 32, 34, 60]


def test_a_tap_of_what_is_held_is_a_new_press_and_holding_on_is_none(worker, game):
    game.hold("k", 0.1)
    game.hold("k", 0.1)
    game.tap("k")
    assert presses(sent(worker), "keys", "k") == [0, 7]


def test_what_was_held_stays_down_while_a_new_press_waits(worker, game):
    game.tap("j", 2)
    game.hold("k", 0.1)
    game.hold(["k", "button:left"], 0.1)
    commands = sent(worker)
    assert presses(commands, "keys", "k") == [4]
    assert presses(commands, "buttons", "left") == [30]


@pytest.mark.parametrize("facts", [{}, {"control_hz": 400, "max_hz": 400}], ids=["steps", "clock"])
def test_no_mix_of_skills_is_rejected(serve, facts):
    caps = {"fairness": {"max_presses_per_second": 40 if facts else 3}}
    game, chance = Game(serve("Glide", **facts, shield=caps).reset("endless")), random.Random(0)
    for _ in range(30 if facts else 200):
        controls = chance.sample(["k", "j", "right", "button:left"], chance.randint(1, 3))
        match chance.randrange(3):
            case 0:
                assert game.tap(controls, chance.randint(1, 3)).executed
            case 1:
                assert game.hold(controls, chance.random() / 50).executed
            case 2:
                try:
                    game.tick({"keys": ["l"]})
                except Rejected:
                    game.ticks([{}] * chance.randint(1, 40))


@pytest.mark.parametrize(("dx", "dy"), [(1000, 0), (-75, 100), (-1, 26), (18, 18), (60.5, -0.25)])
def test_a_turn_adds_up_exactly_in_nearly_the_least_time(worker, game, dx, dy):
    game.turn(dx, dy)
    commands = sent(worker)
    assert [sum(c[axis] for c in commands) for axis in ("dx", "dy")] == pytest.approx([dx, dy])
    assert len(commands) <= math.ceil(math.hypot(dx, dy) / 25) + 1
    assert all(isinstance(command["dx"], type(dx)) for command in commands)


def test_a_hold_lasts_its_time_even_past_one_batch(game):
    assert game.hold("k", 150, dx=-7).step == 4500


def test_a_rejection_raises_with_its_reasons_and_the_game_goes_on(game):
    with pytest.raises(Rejected, match="keys_down: 3 keys") as caught:
        game.hold(["k", "j", "l"], 1)
    assert pickle.loads(pickle.dumps(caught.value)).reasons[0].limit == 2
    assert game.tap("k").step == 2


@pytest.mark.parametrize(
    ("skill", "arguments", "words"),
    [
        ("tap", ["lefft"], "did you mean 'left'"),
        ("tap", ["dx"], "not a control"),
        ("tap", ["k", 0], "times is 0"),
        ("hold", ["k", math.nan], "seconds is nan"),
        ("turn", [1e300], "can't move"),
        ("turn", [math.nan], "can't move"),
    ],
)
def test_a_wrong_argument_sends_nothing(game, skill, arguments, words):
    with pytest.raises(SkillError, match=words):
        getattr(game, skill)(*arguments)
    assert game.env.step == 0


def test_the_end_cuts_a_skill_short_and_refuses_the_next(worker):
    game = Game(worker.reset("endless", step_limit=5))
    assert game.hold("k", 200).step == 5
    with pytest.raises(EpisodeEnded):
        game.wait(1)


def test_skills_of_another_kind_say_so(game):
    with pytest.raises(ConfigError, match="Robot skills don't fit glide, which is a game"):
        Robot(game.env)


def test_routines_are_merged_into_one_command_a_period(worker, game):
    def aim():
        view = yield {"dx": 5, "buttons": ["left"]}
        view = yield
        yield {"dx": view.step}

    game.drive(walk=[{"keys": ["l"]}] * 2, aim=aim())
    assert sent(worker) == [
        {"keys": ["l"], "buttons": ["left"], "dx": 5, "dy": 0},
        {"keys": ["l"], "buttons": [], "dx": 0, "dy": 0},
        {"keys": [], "buttons": [], "dx": 2, "dy": 0},
    ]


def test_routines_stop_when_their_time_is_up(game):
    assert game.drive(0.5, aim=lambda view: {"dx": len(view.images)}).step == 15


@pytest.mark.parametrize(
    ("routines", "words"),
    [
        ({"walk": [{}], "all": [{}]}, "walk and all both hold l"),
        ({"walk": [{"dx": 1}]}, "walk used dx"),
        ({"walk": [{}], "aim": [{"keys": ["left"]}]}, "aim used left"),
    ],
)
def test_a_clash_is_an_error_before_anything_is_sent(game, routines, words):
    with pytest.raises(ChannelClash, match=words):
        game.drive(**routines)
    assert game.env.step == 0
