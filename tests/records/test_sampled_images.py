"""`record_images="auto"`, which a run takes by default."""

import time

import numpy as np
import pytest
from PIL import Image

from harness_rpc import RecordError, open_record, replay
from harness_rpc.replay.drawing import Redrawer
from tests.records.conftest import launch
from tests.records.games import scene
from tests.records.test_recording import shows

SEEN = [0, 3, 25, 70]


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    file = tmp_path_factory.mktemp("sampled") / "episode.mcap"
    with launch("SlowToDraw") as worker:
        env = worker.reset(record=file, record_images="auto")
        time.sleep(0.01)
        env.ticks([{}] * 3, observe=True)
        env.ticks([{}] * 22)
        time.sleep(0.02)  # the agent thinks, and only then looks
        env.observe()
        env.ticks([{}] * 45, cameras=["screen"])
        env.ticks([{}] * 5)
        worker.outcome()
    return open_record(file)


def test_only_the_steps_at_which_the_agent_looked_are_drawn(sampled):
    assert [moment.step for moment in sampled.moments] == list(range(76))
    assert [moment.step for moment in sampled.moments if moment.images] == SEEN
    assert sampled.outcome.details["looks"] == len(SEEN)
    assert all(shows(sampled.moments[step], step) for step in reversed(SEEN))
    for moment in sampled.moments:
        assert moment.since_drawn == moment.step - max(s for s in SEEN if s <= moment.step)


def test_cheap_images_are_kept_unasked(launched, file):
    launched.reset(record=file, record_images="auto").ticks([{}] * 5)
    launched.outcome()
    assert all(shows(moment, moment.step) for moment in open_record(file).moments)


def test_a_replay_compares_those_and_draws_the_others(sampled, launched, tmp_path):
    assert replay.replay(sampled, launched, ignore=["outcome.details"]) is None
    redrawer = Redrawer(lambda _: launched)
    for step in (40, 41, 7, 75):
        assert np.array_equal(
            redrawer.images(sampled, sampled.moments[step])["screen"], scene(step)
        )

    def tops(name, worker):
        replay.write_video(sampled, tmp_path / name, speed=0.1, worker=worker)
        with Image.open(tmp_path / name) as gif:
            frames = (gif.seek(n) or gif.convert("RGB") for n in range(gif.n_frames))
            return {
                frame.crop((0, 0, 96, 80)).reduce(8).point(lambda v: v // 64).tobytes()
                for frame in frames
            }

    assert len(tops("drawn.gif", launched)) > 3 * len(tops("held.gif", None))


def test_a_replay_that_reaches_another_state_draws_nothing(sampled):
    with launch("Introspective") as other, pytest.raises(RecordError, match="another state"):
        Redrawer(lambda _: other).images(sampled, sampled.moments[1])
