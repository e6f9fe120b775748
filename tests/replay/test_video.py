import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from harness_rpc import ConfigError, open_record
from harness_rpc.frames.display import visible
from harness_rpc.replay import write_video
from tests.replay.conftest import STEPS, harness

GREYS = [20 * step for step in range(STEPS + 1)]


def test_an_mp4_has_each_image_at_the_control_rate(record, tmp_path):
    done = harness("replay", record.path, "--video", tmp_path / "A.MP4", "--no-check")
    assert done.returncode == 0
    with av.open(tmp_path / "A.MP4") as file:
        frames = list(file.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(STEPS + 1) / 10)
    assert [frame.to_image().getpixel((30, 9))[1] for frame in frames] == pytest.approx(
        GREYS, abs=4
    )
    assert frames[0].colorspace == 6  # BT.601, by which it was converted


@pytest.mark.parametrize(("speed", "stride", "milliseconds"), [(1, 1, 100), (4, 2, 50)])
def test_a_gif_leaves_steps_out_to_keep_its_pace(record, tmp_path, speed, stride, milliseconds):
    write_video(record, tmp_path / "a.gif", speed=speed)
    with Image.open(tmp_path / "a.gif") as file:
        frames = [
            (each.info["duration"], each.convert("L")) for each in ImageSequence.Iterator(file)
        ]
    assert {duration for duration, _ in frames} == {milliseconds}
    assert [each.getpixel((30, 9)) for _, each in frames] == pytest.approx(GREYS[::stride], abs=4)


def test_a_video_overwrites_nothing_and_names_what_is_wrong(record, tmp_path):
    (kept := tmp_path / "kept.gif").write_text("mine")
    for name, options, words in [
        ("kept.gif", {}, "exists"),
        ("a.avi", {}, r"\.mp4 or \.gif"),
        ("a.gif", {"camera": "scren"}, "screen"),
        ("a.gif", {"speed": 0}, "--speed"),
    ]:
        with pytest.raises(ConfigError, match=words):
            write_video(record, tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == [kept] and kept.read_text() == "mine"


def test_a_camera_that_failed_at_first_still_makes_a_video(drifting, tmp_path):
    worker = drifting("blind", 1)
    worker.reset(record=tmp_path).ticks([{}] * 2)
    worker.outcome()
    write_video(open_record(tmp_path), tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as file:
        assert file.n_frames == 3


def test_depth_is_brighter_the_nearer_it_is():
    near, far, *unknown = visible(np.array([[1, 4, np.nan, np.inf, 0]], np.float32))[0]
    assert (near, far, unknown) == (255, 40, [0, 0, 0])
