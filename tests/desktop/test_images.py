import contextlib
import os
import signal
from random import Random

import mss
import numpy as np
import pytest

from benchmarks.contenders.open_desktop import until
from harness_rpc import WorkerError
from harness_workers.desktop.devices import DisplayDevices
from harness_workers.desktop.display import display_environment
from harness_workers.desktop.settings import DisplaySettings
from tests.desktop import driver


@pytest.fixture
def devices():
    with contextlib.closing(DisplayDevices(DisplaySettings(width=400, height=300), {})) as devices:
        yield devices


def fill(devices, colour, *rect):
    root = devices.display.root
    root.fill_rectangle(root.create_gc(foreground=colour), *rect)


def test_the_kept_image_equals_the_screen_whatever_is_drawn_and_whenever(devices):
    random, capture = Random(0), devices.capture
    grab = capture._grab

    def scribble():
        fill(devices, random.getrandbits(24), *(random.randrange(1, 8) * 30 for _ in range(4)))
        devices.display.connection.sync()

    def grab_and_scribble(box):
        pixels = grab(box)
        scribble()
        return pixels

    with display_environment(devices.session), mss.MSS() as oracle:
        for _ in range(50):
            scribble()
            capture._grab = grab_and_scribble
            capture.frame()
            capture._grab = grab
            screen = np.asarray(oracle.grab(oracle.monitors[0]))[:, :, 2::-1]
            assert (capture.frame().pixels == screen).all()


def test_nothing_is_grabbed_when_nothing_was_drawn(devices):
    devices.capture.frame()
    devices.capture.frame()
    devices.capture._grab = lambda box: pytest.fail(f"it grabbed {box}")
    devices.capture.frame()


def test_a_blinking_caret_counts_as_settled_and_a_spinner_does_not():
    # Longer than a blink, so that the caret must be overlooked and not just outwaited.
    with driver.launch(quiet_ms=1400) as worker:
        desk = driver.Driver(worker.reset())
        desk.do("launch", app="widgets")
        until(lambda: desk.do("type", text="a", settle_ms=4000)["settled"])
        desk.do("type", text="b")
        desk.do("wait", ms=300)
        images = {desk.env.observe().images["screen"].tobytes()}
        until(lambda: desk.env.observe().images["screen"].tobytes() not in images)
        assert "settled" not in desk.act("spin", "invoke")
        assert desk.do("noop", settle_ms=1800)["settled"] is False


def test_a_dead_x_server_is_a_worker_error_and_the_next_reset_mends_it(worker, desk):
    desk.env.observe()
    display = desk.env.state()["variables"]["DISPLAY"]
    (server,) = desk.processes("Xvfb")
    os.kill(server, signal.SIGKILL)
    until(lambda: not driver.processes_on(display, "Xvfb"))
    with pytest.raises(WorkerError):
        desk.env.observe()
    with pytest.raises(WorkerError):
        worker.outcome()
    assert worker.reset().tick({"type": "noop"}, observe=True).images
