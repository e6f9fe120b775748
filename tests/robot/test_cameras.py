import subprocess
import sys

import numpy as np
import pytest

from harness_rpc import MissingDependency

BALL = np.array([0.25, -0.1, 0.3])
SCENE = """
<mujoco>
  <visual><headlight ambient="1 1 1" diffuse="0 0 0" specular="0 0 0"/></visual>
  <worldbody>
    <geom type="plane" size="9 9 1" rgba="0 0 0 1"/>
    <geom pos="0.25 -0.1 0.3" size="0.015" rgba="1 0 0 1"/>
    <body name="head" pos="0 -0.9 1">
      <joint name="neck" axis="0 0 1"/>
      <geom pos="0 -0.5 0" size="0.1"/>
      <camera name="eye" euler="45 5 10" {lens}/>
      <site name="ray" pos="-0.2 0.6 -0.5" zaxis="1 1 -2"/>
    </body>
  </worldbody>
  <sensor><rangefinder site="ray"/></sensor>
</mujoco>"""
EMBODIMENT = """
groups = [{ name = "head", joints = ["neck"] }]
cameras = { eye = [400, 300], eye_depth = { width = 250, height = 200, depth = true } }
[worker]
model = "model.xml"
"""
LENSES = [
    'fovy="50"',
    'resolution="400 300" sensorsize="0.004 0.003" focalpixel="330 300" principalpixel="25 -15"',
]


def seen(robot, camera):
    view = robot.observe([camera])
    calibration = view["calibration"][camera]
    return view["images"][camera].pixels, *map(np.array, calibration.values())


def project(point, intrinsics, camera_to_world):
    pixel = intrinsics @ (np.linalg.inv(camera_to_world) @ [*point, 1])[:3]
    return pixel[:2] / pixel[2]


@pytest.mark.parametrize("graphics", ["fast", "fine"])
@pytest.mark.parametrize("lens", LENSES, ids=["field of view", "off-centre sensor"])
def test_points_and_pixels_agree_while_the_camera_moves(build, lens, graphics):
    robot = build(EMBODIMENT, SCENE.format(lens=lens), graphics=graphics)
    for neck in (0, -0.2, -0.4):
        robot.tick(np.array([neck]))
        image, *calibration = seen(robot, "eye")
        red = image[:, :, 0].astype(float)
        middle = [(axis * red).sum() / red.sum() for axis in np.indices(red.shape)[::-1]]
        assert project(BALL, *calibration) == pytest.approx(middle, abs=0.25)

        depth, intrinsics, to_world = seen(robot, "eye_depth")
        rows, columns = np.indices(depth.shape).reshape(2, -1)
        rays = np.linalg.solve(intrinsics, [columns, rows, np.ones(depth.size)])
        points = (to_world[:3, :3] @ (rays * depth.ravel())).T + to_world[:3, 3]
        off_floor = points[np.abs(points[:, 2]) > 0.0005]
        assert len(off_floor) > 10
        assert np.linalg.norm(off_floor - BALL, axis=1) == pytest.approx(0.015, abs=0.0005)


def test_an_embodiment_may_mount_a_camera(build):
    mount = "cameras.eye = { position = [1, 1, 1], look_at = [0.25, -0.1, 0.3], fovy = 20 }"
    robot = build(EMBODIMENT + mount, SCENE.format(lens="").replace('"eye"', '"other"'))
    image, *calibration = seen(robot, "eye")
    assert project(BALL, *calibration) == pytest.approx([199.5, 149.5])
    assert image[150, 200, 0] > 200


def test_the_profile_says_what_draws(arm):
    renderer = arm.profile()["renderer"]
    assert renderer["api"] == "egl"
    assert renderer["gpu"] == ("llvmpipe" not in renderer["device"])
    assert renderer["graphics"] == "fast"


def test_without_a_driver_it_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_DIRS", str(tmp_path))
    code = "from harness_workers.arm.worker import *; create_environment()"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert MissingDependency.__name__ in error
    assert "apt install libegl1" in error
