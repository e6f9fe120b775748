"""Draws colour and depth images, and gives their geometry."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from harness_rpc import ConfigError, Frame, suggest
from harness_rpc.kinds import CameraSpec

from .actuators import FloatArray
from .description import RobotDescription
from .engine import find, mujoco, names
from .graphics import open_context

GRAPHICS = ("fast", "fine", "auto")  # auto, from release 0.1.0, is fast on every machine
DEFAULT_SIZE = (640, 480)
MAX_SIDE = 8192
# MuJoCo's cameras look along -z with y up, and OpenCV's along z with y down.
_TO_OPENCV = np.array([1.0, -1.0, -1.0])
_FLAG = mujoco.mjtRndFlag


@dataclass(frozen=True)
class _CameraBuffer:
    """One camera's id in the model, and the buffer that it is drawn into."""

    id: int
    depth: bool
    viewport: Any
    pixels: Any  # reused for every image
    frame: Frame


class Cameras:
    """Renders the cameras that an embodiment lists, in one OpenGL context."""

    def __init__(self, model: Any, data: Any, description: RobotDescription, graphics: str) -> None:
        if graphics not in GRAPHICS:
            raise ConfigError(f"graphics can't be {graphics!r}; {suggest(graphics, GRAPHICS)}")
        self._model, self._data = model, data
        self._buffers = {
            name: self._buffer_for(name, camera, description)
            for name, camera in description.facts.cameras.items()
        }
        self.renderer: dict[str, Any] | None = None
        self._gl: Any = None
        if self._buffers:
            self._open(graphics)
            # Render once now, so that a broken driver fails at start-up and not in an episode.
            self.observe(None)

    def sizes(self) -> dict[str, dict[str, int]]:
        return {
            name: {"width": buffer.frame.width, "height": buffer.frame.height}
            for name, buffer in self._buffers.items()
        }

    def observe(self, cameras: list[str] | None) -> dict[str, Any]:
        images, calibration = {}, {}
        if self._gl:
            self._gl.make_current()
        for name in cameras or self._buffers:
            buffer = self._buffers[name]
            self._draw(buffer)
            images[name] = buffer.frame
            calibration[name] = {
                "intrinsics": self._intrinsics(buffer),
                "camera_to_world": self._camera_to_world(buffer),
            }
        return {"images": images, "calibration": calibration}

    def close(self) -> None:
        if self._gl:
            self._gl.make_current()
            self._context.free()
            self._gl.free()
            self._gl = None

    def _buffer_for(
        self, name: str, camera: CameraSpec, description: RobotDescription
    ) -> _CameraBuffer:
        model, chosen = self._model, description.table.cameras
        if name not in chosen and camera.depth and name not in names(model, "camera"):
            name = name.removesuffix("_depth")
        source = chosen.get(name)
        index = find(model, "camera", source if isinstance(source, str) else name)
        if model.cam_projection[index] != mujoco.mjtProjection.mjPROJ_PERSPECTIVE:
            raise ConfigError(f"the camera {name!r} is orthographic, so it has no intrinsics")
        width, height = camera.width or DEFAULT_SIZE[0], camera.height or DEFAULT_SIZE[1]
        if max(width, height) > MAX_SIDE:
            raise ConfigError(f"the camera {name!r} is {width}x{height}; the limit is {MAX_SIDE}")
        shape = (height, width) if camera.depth else (height, width, 3)
        pixels: Any = np.empty(shape, np.float32 if camera.depth else np.uint8)
        frame = Frame(pixels, "depth" if camera.depth else "rgb", bottom_up=True)
        viewport = mujoco.MjrRect(0, 0, width, height)
        return _CameraBuffer(index, camera.depth, viewport, pixels, frame)

    def _open(self, graphics: str) -> None:
        model = self._model
        self._gl, renderer = open_context()
        self._fine = graphics == "fine"
        self.renderer = renderer | {"graphics": "fine" if self._fine else "fast"}
        model.vis.global_.offwidth = max(buffer.frame.width for buffer in self._buffers.values())
        model.vis.global_.offheight = max(buffer.frame.height for buffer in self._buffers.values())
        if not self._fine:
            model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene = mujoco.MjvScene(model, model.ngeom + model.nsite + 1000)
        self._scene.flags[[int(_FLAG.mjRND_SHADOW), int(_FLAG.mjRND_REFLECTION)]] = self._fine
        self._options = mujoco.MjvOption()
        # Hide sites and rangefinder rays, which are no physical objects.
        self._options.sitegroup[:] = self._options.flags[mujoco.mjtVisFlag.mjVIS_RANGEFINDER] = 0
        self._view = mujoco.MjvCamera()
        self._view.type = mujoco.mjtCamera.mjCAMERA_FIXED

    def _draw(self, buffer: _CameraBuffer) -> None:
        scene, context = self._scene, self._context
        self._view.fixedcamid = buffer.id
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, self._data, self._options, None, self._view, everything, scene
        )
        # Flat colours are drawn unsmoothed, so each depth is that of its pixel's very centre.
        scene.flags[_FLAG.mjRND_SEGMENT] = buffer.depth
        mujoco.mjr_render(buffer.viewport, scene, context)
        if not buffer.depth:
            mujoco.mjr_readPixels(buffer.pixels, None, buffer.viewport, context)
            return
        depth, gl = buffer.pixels, scene.camera[0]
        mujoco.mjr_readPixels(None, depth, buffer.viewport, context)
        # The buffer is linear in 1 / distance, from 0 at the far plane to 1 at the near one.
        depth *= 1 / gl.frustum_near - 1 / gl.frustum_far
        depth += 1 / gl.frustum_far
        np.reciprocal(depth, out=depth)

    def _intrinsics(self, buffer: _CameraBuffer) -> list[list[float]]:
        """The intrinsics of the last frustum drawn. Whole numbers are the centres of pixels."""
        gl, width, height = self._scene.camera[0], buffer.frame.width, buffer.frame.height
        fy = gl.frustum_near * height / (gl.frustum_top - gl.frustum_bottom)
        # A camera that states a sensor has a width of its own, and its pixels need not be square.
        fx = gl.frustum_near * width / (2 * gl.frustum_width) if gl.frustum_width else fy
        cx = (width - 1) / 2 - fx * gl.frustum_center / gl.frustum_near
        cy = fy * gl.frustum_top / gl.frustum_near - 0.5
        return [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]

    def _camera_to_world(self, buffer: _CameraBuffer) -> FloatArray:
        matrix = np.eye(4)
        matrix[:3, :3] = self._data.cam_xmat[buffer.id].reshape(3, 3) * _TO_OPENCV
        matrix[:3, 3] = self._data.cam_xpos[buffer.id]
        return matrix
