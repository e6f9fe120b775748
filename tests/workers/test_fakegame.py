import time

import numpy as np
import pytest

import harness_rpc
from harness_rpc.compliance import check
from harness_workers.fakegame.agent import agent
from harness_workers.fakegame.boat import HULL
from harness_workers.fakegame.painter import BOAT_ROW
from harness_workers.fakegame.river import FINISH, River
from harness_workers.fakegame.worker import TASKS, create_environment


@pytest.fixture(scope="module")
def worker():
    with harness_rpc.launch("fakegame") as worker:
        yield worker


def screen(game):
    return game.observe()["images"]["screen"]


def boat_after(command, steps=10):
    game = create_environment()
    game.reset()
    for _ in range(steps):
        game.tick({"keys": [], "dx": 0} | command)
    return game.snapshot()[1]


def test_it_passes_every_check():
    report = check("fakegame", seeds=[0])
    assert {finding.verdict for finding in report.findings} == {"passed"}, report


@pytest.mark.parametrize(("task", "seed"), [("play", -(2**63)), ("narrows", 2**63 - 1)])
def test_the_reference_agent_wins(worker, task, seed):
    agent(worker.reset(task, seed))
    outcome = worker.outcome()
    assert (outcome.success, outcome.terminated, outcome.process_score) == (True, True, 100)
    assert outcome.reward == 50 + outcome.details["coins"] > 70
    assert outcome.steps < 400


@pytest.mark.parametrize("task", TASKS)
def test_an_idle_boat_is_soon_wrecked(task):
    game = create_environment()
    for seed in range(25):
        game.reset(task, seed)
        for _ in range(300):
            if not game.state()["ended"]:
                game.coast()
        outcome = game.outcome()
        assert (outcome["success"], outcome["reason"]) == (False, "wrecked")
        assert 0 < outcome["process_score"] < 50


@pytest.mark.parametrize("task", TASKS)
def test_every_river_has_a_clear_lane_and_no_straight_one(task):
    y = np.arange(0, FINISH + 1, 4)[:, None]
    for seed in range(200):
        river = River(seed, **TASKS[task])
        assert river.ground(river.lane(y) + HULL[:, 0], y + HULL[:, 1]).max() < 0
        assert river.ground(640, y).max() > 0


def test_each_control_does_what_the_instruction_says():
    idle = boat_after({})
    assert boat_after({"keys": ["s"]}).y < idle.y < boat_after({"keys": ["w"]}).y
    assert boat_after({"keys": ["a"]}, 4).x < idle.x < boat_after({"dx": 4}).x
    assert boat_after({"keys": ["d"]}, 4) == boat_after({"dx": 40}, 4) == boat_after({"dx": 400}, 4)


def test_what_looks_like_water_is_water():
    game = create_environment()
    game.reset(seed=3)
    rows, columns = np.mgrid[:440, :1280]
    ground = game.snapshot()[0].ground(columns, BOAT_ROW - rows)
    red, _, blue = np.moveaxis(screen(game)[:440], 2, 0)
    # Coins and the shadows of trees make up the rest.
    assert np.mean((blue > red)[ground < -2]) > 0.99
    assert np.mean((blue < red)[(ground > 2) & (ground < 25)]) > 0.99


def test_a_frame_does_not_depend_on_what_the_canvas_held():
    game, noise = create_environment(), np.random.default_rng(0)
    game.reset()
    for _ in range(12):
        game.tick({"keys": ["w"], "dx": 4})
        canvas = noise.integers(0, 256, (720, 1280, 3), np.uint8)
        assert game.observe(lambda *_, canvas=canvas: canvas)["images"]["screen"] is canvas
        assert np.array_equal(canvas, screen(game))


def test_the_state_says_only_whether_it_has_ended(worker):
    result = worker.reset().tick({"keys": ["w"], "dx": 4})
    assert result.executed
    assert result.state == {"step": 1, "ended": False}


def test_an_unknown_task_is_answered_with_the_known_ones(worker):
    with pytest.raises(harness_rpc.BadRequest, match="play, narrows"):
        worker.reset("fly")


def test_by_the_clock_the_boat_moves_without_commands():
    with harness_rpc.launch("fakegame", options={"clock": True}) as worker:
        worker.reset()
        time.sleep(0.4)
        outcome = worker.outcome()
    assert outcome.steps == 0
    assert outcome.process_score > 0
