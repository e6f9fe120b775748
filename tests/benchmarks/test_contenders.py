import numpy as np
import pytest

from benchmarks import scenes
from benchmarks.contenders.replay_worker import InPlaceWorker


@pytest.fixture
def clip(tmp_path, monkeypatch):
    """Frames that each differ from the last in one small patch, or not at all."""
    random = np.random.default_rng(0)
    frames = np.zeros((9, 30, 40, 3), np.uint8)
    for index in 1, 2, 4, 5, 6, 8:
        top, left = random.integers(0, 30), random.integers(0, 40)
        frames[index:, top : top + 4, left : left + 5, index % 3] = index
    np.save(tmp_path / "desktop.npy", frames)
    monkeypatch.setattr(scenes, "CACHE", tmp_path)
    return frames


def test_a_scene_plays_forth_and_back_without_a_jump_or_a_pause(clip):
    assert np.array_equal(scenes.load("desktop"), clip[[*range(9), *range(7, 0, -1)]])


def test_drawing_in_place_brings_a_canvas_of_any_age_up_to_date(clip):
    random = np.random.default_rng(1)
    canvases = [np.full_like(clip[0], 255) for _ in range(4)]
    worker = InPlaceWorker()
    worker.reset("desktop")
    for _ in range(300):
        for _ in range(random.integers(0, 3)):
            worker.tick({})
        images = worker.observe(lambda *_: canvases[random.integers(0, 4)])["images"]
        assert np.array_equal(images["screen"], worker.replay.frame)
