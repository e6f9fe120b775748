"""Whatever an agent does in a terminal, the episode has a score; a broken grader is an error."""

import json
import os
import signal
from contextlib import closing

import pytest

from benchmarks.children import ROOT
from benchmarks.contenders.open_desktop import until
from harness_rpc import ConfigError, WorkerError
from harness_rpc.compliance import check
from harness_workers.desktop.grading import grade_desktop, grade_game, plain_files
from harness_workers.desktop.task import FinalDesktop, Task, write_files
from harness_workers.desktop.worker import create_desktop, create_game
from tests.desktop import driver

GRAB = """import ctypes, time
x = ctypes.CDLL("libX11.so.6")
x.XOpenDisplay.restype = ctypes.c_void_p
display = ctypes.c_void_p(x.XOpenDisplay(None))
x.XGrabServer(display), x.XSync(display, 0), open("grabbed", "w"), time.sleep(999)"""
# The X server numbers its clients' resources in turn, and the worker's come after Openbox's.
KILL_OTHERS = "for n in 2 3 4; do xkill -id $((n << 21)); done"


def test_a_desktop_goes_on_whatever_is_done_to_its_screen_keys_and_manager(worker):
    desk = driver.Driver(worker.reset("count_lines"))
    (desk.home / "grab.py").write_text(GRAB)
    desk.shell(
        "xhost -; xprop -id $WINDOWID -f WM_CLASS 32c -set WM_CLASS 99999; xsetroot -solid white;"
        "xrandr --fb 320x200; setxkbmap de; xmodmap -e 'keysym Shift_L ='"
    )
    image = desk.env.observe().images["screen"]
    assert image.shape == (800, 1100, 3) and image[:200, :320].any()
    assert not image[200:].any() and not image[:, 320:].any()
    assert desk.shell("echo Zy") == "Zy\n" and desk.windows()[0]["app"] == ""
    desk.do("type", text="openbox --exit; python3 grab.py\n")
    until((desk.home / "grabbed").exists)
    assert "shrank the screen to 320x200" in desk.refused("click", x=900, y=100)
    assert "(9, 200) is off it" in desk.refused("drag", path=[[9, 9], [9, 200]])
    desk.do("click", x=319, y=199)
    desk.env.observe()
    assert worker.outcome().reason.startswith("not true: ~/Documents/count.txt")


def test_an_agent_that_shuts_its_display_down_has_lost(worker):
    desk = driver.Driver(worker.reset("count_lines"))
    desk.shell("setxkbmap -option terminate:ctrl_alt_bksp")
    assert desk.env.tick({"type": "key", "keys": ["ctrl", "alt", "backspace"]}).ended
    assert desk.env.observe().images["screen"].shape == (800, 1100, 3) and desk.windows() == []
    assert worker.outcome().reason.startswith("the agent's programs shut down the display")


def test_a_game_that_cuts_the_worker_off_is_lost():
    command = ["xterm", "-e", f"read line; {KILL_OTHERS}; sleep 99"]
    with closing(create_game(command=command)) as game:
        game.reset()
        game.check_command({"keys": ["enter"]})
        game.tick({"keys": ["enter"], "buttons": [], "dx": 0, "dy": 0})
        until(lambda: game.state()["ended"])
        game.release_controls()
        assert game.observe()["images"] and "the worker's connection" in game.outcome()["reason"]


@pytest.mark.parametrize("by_agent", [True, False])
def test_a_bus_that_is_gone_is_a_loss_unless_it_was_killed_from_outside(worker, by_agent):
    desk = driver.Driver(worker.reset("calculate"))
    desk.find("result")
    (desk.home.parent / "run/bus").unlink()
    for pid in desk.processes("python3") + ([] if by_agent else desk.processes("dbus-daemon")):
        os.kill(pid, signal.SIGKILL)
    if by_agent:
        assert worker.outcome().reason == "the agent's programs broke the accessibility bus"
    else:
        with pytest.raises(WorkerError, match="can't be graded"):
            worker.outcome()


@pytest.mark.parametrize(
    ("limit", "value", "script"),
    [
        ("max_processes", 100, "for n in $(seq 60); do sleep 99 & done"),
        ("max_memory_gib", 0.4, "(head -c 250M /dev/zero; sleep 99) | tail"),
        ("max_disk_gib", 0.05, "head -c 30M /dev/zero > $(mktemp -p ~)"),
    ],
)
def test_two_programs_that_together_pass_a_quota_have_lost(limit, value, script):
    apps = {"hog": ["xterm", "-e", f"{script}; sleep 99"]}
    tasks = {"won": lambda _: Task("-", lambda _: {"all is well": True})}
    with closing(create_desktop(tasks, apps=apps, width=200, height=200, **{limit: value})) as desk:
        desk.reset("won")
        for _ in range(2):
            desk.tick({"type": "launch", "app": "hog", "args": []})
        until(lambda: desk.state()["ended"])
        assert desk.observe()["images"] and desk.outcome()["reason"].endswith(f"({limit})")
        until(lambda: not driver.processes_on(desk.devices.session.display))


def test_a_quota_that_the_bare_desktop_passes_is_no_loss(monkeypatch):
    monkeypatch.setenv("HARNESS_QUOTA", "[1, 2, 1]")
    with closing(create_unclear()) as desk, pytest.raises(ConfigError, match="more than 2 proc"):
        desk.reset("unclear")


def graded(home, grade):
    return grade_desktop(Task("-", grade), FinalDesktop(home, list, None))


@pytest.mark.parametrize(
    "verdict", [{}, None, True, ["saved"], {"saved": "no"}, {"saved": None}, {"saved": 0.5}]
)
def test_no_clear_verdict_is_an_error(tmp_path, verdict):
    with pytest.raises(TypeError, match=r"the task's grader (returned|gave)"):
        graded(tmp_path, lambda _: verdict)


def create_unclear():
    return create_desktop({"unclear": lambda _: Task("-", lambda _: {})}, width=200, height=200)


def test_check_names_a_grader_without_claims(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))

    def stop_at_failure(finding):
        assert finding.verdict != "failed", str(finding)

    factory = f"{__name__}:create_unclear"
    with pytest.raises(AssertionError, match=r"grader returned \{\}"):
        check(factory=factory, task="unclear", steps=1, on_finding=stop_at_failure)


SPOILERS = {
    "missing": lambda path: None,
    "folder": lambda path: path.mkdir(),
    "pipe": os.mkfifo,
    "link": lambda path: path.symlink_to("../answer"),
    "loop": lambda path: path.symlink_to(path.name),
    "junk": lambda path: path.write_bytes(b"\xff\0\xfe"),
    "other": lambda path: path.write_text("{}"),
    "huge": lambda path: (path.touch(), os.truncate(path, 1 << 40)),
}


def both_outcomes(home):
    def game_grader(home, _):
        return {"success": json.loads((home / "saves/score").read_text())["won"]}

    yield graded(home, lambda seen: {"won": json.loads(seen.text("saves/score"))["won"]})
    with plain_files(home) as twin:
        yield grade_game(game_grader, twin, 0)


@pytest.mark.parametrize("spoil", SPOILERS)
def test_a_spoilt_file_is_a_loss_even_with_a_careless_grader(tmp_path, spoil):
    write_files(tmp_path, {"answer": '{"won": true}', "home/saves/": ""})
    (tmp_path / "home/answer").symlink_to(tmp_path / "answer")
    SPOILERS[spoil](tmp_path / "home/saves/score")
    for outcome in both_outcomes(tmp_path / "home"):
        assert not outcome["success"] and "the grader could not read" in outcome["reason"]


def test_a_sound_file_wins_and_a_fault_in_the_grader_is_no_loss(tmp_path):
    write_files(tmp_path, {"home/saves/score": '{"won": true}'})
    assert all(outcome["success"] for outcome in both_outcomes(tmp_path / "home"))
    with pytest.raises(AttributeError):
        graded(tmp_path, lambda seen: seen.text("home/saves/score").splt())
    with pytest.raises(FileNotFoundError):
        grade_game(lambda *_: (tmp_path / "key").read_text(), tmp_path / "home", 0)
    with pytest.raises(TypeError, match="the grader returned True"):
        grade_game(lambda *_: True, tmp_path, 0)
