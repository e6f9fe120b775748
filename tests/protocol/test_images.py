"""Images and streams through the public client, on both transports."""

import io
import itertools
import threading

import numpy as np
import pytest
from PIL import Image

from tests.protocol.probe import image_at
from tests.protocol.support import launch


@pytest.mark.parametrize("name", ["Probe", "InPlace"])
def test_an_agent_that_keeps_1000_frames_finds_each_unchanged(transport, name):
    with launch(name, transport) as worker:
        env = worker.reset(seed=5)
        # Slices alone: a view must keep its slot as the whole array would.
        kept = [env.tick({}, observe=True).images["screen"][1:] for _ in range(1000)]
    for step, frame in enumerate(kept, 1):
        assert np.array_equal(frame, image_at(5, step)[1:])
        assert not frame.flags.writeable


def test_frames_kept_at_random_stay_unchanged(env):
    rng, kept = np.random.default_rng(0), {}
    for step in range(1, 400):
        kept[step] = env.tick({}, observe=True).images["screen"]
        for old in list(kept):
            assert np.array_equal(kept[old], image_at(3, old))
            if rng.random() < 0.15:
                del kept[old]


def test_every_camera_is_exact_in_its_layout_across_changes_of_size(transport):
    with launch("Cameras", transport) as worker:
        env = worker.reset(seed=2)
        for step in range(1, 30):
            view = env.tick({}, observe=True)
            rgb = image_at(2, step, 33 + 40 * step, 17 + 30 * step)
            assert np.array_equal(view.images["screen"], rgb)
            assert np.array_equal(view.images["grey"], rgb[:, ::2, 1])
            assert np.array_equal(view.images["depth"], rgb[:, :, 0] / np.float32(7))
        assert np.array_equal(view.calibration["depth"].intrinsics, np.eye(3) * 2)
        assert list(env.observe(cameras=["grey"]).images) == ["grey"]


def test_a_cropped_or_scaled_image_says_where_it_lies(env):
    view = env.observe(crop=(10, 8, 20, 16))
    assert np.array_equal(view.images["screen"], image_at(3, 0)[8:24, 10:30])
    assert view.placement["screen"].origin == (10, 8)
    png = env.observe(format="png", crop=(10, 8, 20, 16), max_side=10).images["screen"]
    assert (Image.open(io.BytesIO(png.data)).size, png.scale) == ((10, 8), (0.5, 0.5))
    assert env.observe().placement["screen"].to_source(3, 4) == (3, 4)
    assert env.observe(format="jpeg").images["screen"].data[:2] == b"\xff\xd8"


def test_an_image_drawn_in_place_can_be_cropped_and_encoded(transport):
    with launch("InPlace", transport) as worker:
        env = worker.reset()
        assert np.array_equal(
            env.observe(crop=(1, 0, 9, 9)).images["screen"], image_at(0, 0)[:9, 1:10]
        )
        assert np.array_equal(env.observe(format="png").images["screen"].array(), image_at(0, 0))


@pytest.mark.parametrize("format", ["array", "raw", "png"])
def test_noise_above_grpcs_default_limit_arrives_whole(transport, format):
    with launch(transport=transport, size=(1920, 1080)) as worker:
        image = worker.reset().observe(format=format).images["screen"]
    pixels = image.array() if format == "png" else image
    assert np.array_equal(pixels, image_at(0, 0, 1920, 1080))


@pytest.mark.parametrize("format", ["array", "png"])
def test_a_slow_watcher_gets_the_newest_frame_and_the_count_dropped(env, format):
    frames = env.frames(format=format)
    assert next(frames).step == 0
    for count in (1, 7, 3):
        env.ticks([{}] * count)
        view = next(frames)
        pixels = view.images["screen"].array() if format == "png" else view.images["screen"]
        assert (view.step, view.dropped) == (env.step, count - 1)
        assert np.array_equal(pixels, image_at(3, env.step))
    env.tick({"keys": ["q"]})
    assert [view.ended for view in frames] == [True]


def test_a_watcher_beside_a_player_sees_true_frames_in_order(env):
    seen, frames = [], env.frames()
    next(frames)
    watcher = threading.Thread(target=lambda: seen.extend(frames))
    watcher.start()
    for _ in range(200):
        env.tick({}, observe=True)
    env.tick({"keys": ["q"]})
    watcher.join()
    assert sum(view.dropped + 1 for view in seen) == 201
    assert all(a.step < b.step for a, b in itertools.pairwise(seen))
    assert all(np.array_equal(view.images["screen"], image_at(3, view.step)) for view in seen)


def test_a_stream_ends_when_the_run_resets(worker, env):
    frames = env.frames()
    next(frames)
    reset = threading.Timer(0.1, worker.reset)
    reset.start()
    assert list(frames) == []
    reset.join()
