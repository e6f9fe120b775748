"""Chocolate Doom, an SDL game that samples its controls 35 times a second, and records them."""

import time

import numpy as np

import harness_rpc
from benchmarks.children import ROOT
from benchmarks.contenders.open_desktop import until
from tests.desktop import driver

DOOM = ["chocolate-doom", "-iwad", "/usr/share/games/doom/freedoom1.wad", "-warp", "1", "1"]
DOOM += ["-nomonsters", "-nosound", "-nogui", "-geometry", "320x240", "-record", "demo"]
FILES = {".local/share/chocolate-doom/chocolate-doom.cfg": "show_endoom 0\n"}


def grade(home, status):
    """A demo holds four bytes for each tic: forward, sideways, turn and buttons."""
    tics = np.frombuffer((home / "demo.lmp").read_bytes()[13:-1], np.int8).reshape(-1, 4)
    return {
        "success": status is not None,
        "forward": tics[:, 0].tolist(),
        "turn": int(tics[:, 2].sum()),
        "shots": int((np.diff(tics[:, 3] & 1) == 1).sum()),
    }


def test_an_sdl_game_gets_held_keys_and_relative_motion_by_the_clock():
    options = {"command": DOOM, "files": FILES, "grader": f"{__name__}:grade", "hz": 20}
    with harness_rpc.launch("xgame", options=options, env={"PYTHONPATH": str(ROOT)}) as worker:
        assert worker.profile()["kind"] == "game"
        env = worker.reset()
        until(lambda: len(np.unique(env.observe().images["screen"])) > 50)
        env.ticks([{}] * 40)  # the level melts in
        assert "no key 'f24'" in str(env.tick({"keys": ["f24"]}).reasons[0])
        env.ticks([{"keys": ["up"]}] * 12)
        # More than the screen is wide: a pointer that only moved would stop at its edge.
        env.ticks([{"dx": 100}] * 20)
        env.ticks([{"buttons": ["left"]}] * 6)
        env.tick({"keys": ["down"]})  # and no command after it: the key must come up
        time.sleep(0.7)
        while not env.tick({"keys": ["q"]}).ended:
            pass
        outcome = worker.outcome()
    forward = "".join(
        "+" if step > 0 else "-" if step else "." for step in outcome.details["forward"]
    )
    assert outcome.success and outcome.terminated
    assert "+" * 8 in forward and forward.endswith("." * 10)
    assert abs(outcome.details["turn"]) > 40 and outcome.details["shots"] >= 1


def test_a_game_that_polls_sees_each_tap_and_click():
    with driver.launch({"doom": DOOM}, files=FILES) as worker:
        desk = driver.Driver(worker.reset())
        desk.do("launch", app="doom")
        until(lambda: len(np.unique(desk.env.observe().images["screen"])) > 50)
        desk.do("wait", ms=2000)
        x, y, width, height = desk.windows()[0]["rect"]
        click = {"type": "click", "x": x + width // 2, "y": y + height // 2}
        for command in ({"type": "key", "keys": ["ctrlright"]}, click):
            desk.env.ticks([command] * 3)
            desk.do("wait", ms=150)
        desk.do("key", keys=["q"])
        until(lambda: not desk.processes("chocolate-doom"))
        assert grade(desk.home, 0)["shots"] == 6
