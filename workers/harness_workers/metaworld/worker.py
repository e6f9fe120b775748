"""Meta-World as a robot, judged by its own `success` flag."""

import os
import sys
from functools import lru_cache, partialmethod
from typing import Annotated, Any, Literal
from unittest import mock

import numpy as np
from msgspec import Meta, Struct

from harness_rpc import BadRequest, convert_table, suggest

from .tasks import MT10, MT50

if sys.platform == "linux":
    os.environ.setdefault("MUJOCO_GL", "egl")  # MuJoCo reads it on import

import metaworld
import mujoco

GOALS = 50
STEP_LIMIT, CONTROL_HZ = 500, 80
_Camera = Literal[
    "corner", "corner2", "corner3", "corner4", "topview", "behindGripper", "gripperPOV"
]


class Options(Struct, frozen=True):
    """bench.toml says what each means."""

    terminate_on_success: bool = True
    cameras: Annotated[tuple[_Camera, ...], Meta(min_length=1)] = ("corner4",)
    image_side: Annotated[int, Meta(ge=16, le=4096)] = 480
    upright: bool = True
    instructions: dict[str, str] = {}


@lru_cache(maxsize=len(MT50))
def goals_of(task: str, seed: int) -> list[Any]:
    # Meta-World draws them by 50 resets. No goal depends on the hand, so it need not settle.
    unsettled = partialmethod(metaworld.SawyerXYZEnv._reset_hand, steps=1)
    with mock.patch.object(metaworld.SawyerXYZEnv, "_reset_hand", unsettled):
        return list(metaworld.MT1(task, seed=seed).train_tasks)


class MetaWorldWorker:
    """Serves any of the tasks, one at a time."""

    def __init__(self, options: Options) -> None:
        self._options, self._task = options, ""
        self._env: Any = None

    def profile(self) -> dict[str, Any]:
        observation = {"type": "Box", "shape": [39], "dtype": "float64"}
        action = {"type": "Box", "shape": [4], "dtype": "float32"}
        return {
            "kind": "robot",
            "name": "metaworld",
            "control_hz": CONTROL_HZ,
            "step_limit": STEP_LIMIT,
            "cameras": list(self._options.cameras),
            "action_low": [-1.0] * 4,
            "action_high": [1.0] * 4,
            "shield": {"joint_limit_tolerance_rad": 0},
            "action_space": action | {"low": -1.0, "high": 1.0},
            "observation_space": observation | {"low": "-inf", "high": "inf"},
        }

    def reset(self, task: str = MT10[0], seed: int = 0) -> dict[str, str]:
        if task not in MT50:
            raise BadRequest(f"metaworld has no task {task!r}; {suggest(task, MT50)}")
        if not 0 <= seed < GOALS << 32:
            raise BadRequest(f"the seed is {seed}; Meta-World takes 0 to {(GOALS << 32) - 1}")
        if task != self._task:
            self.close()
            side = self._options.image_side
            make = metaworld.ALL_V3_ENVIRONMENTS[task]
            self._env, self._task = make(render_mode="rgb_array", width=side, height=side), task
        self._env.set_task(goals_of(task, seed // GOALS)[seed % GOALS])
        self._observation, _ = self._env.reset()
        self._succeeded = False
        words = task.removesuffix("-v3").replace("-", " ")
        return {"instruction": self._options.instructions.get(task, words)}

    def tick(self, command: np.ndarray) -> dict[str, float]:
        self._observation, reward, _, _, info = self._env.step(command.astype(np.float32))
        self._succeeded |= bool(info["success"])
        return {"reward": float(reward)}

    def state(self) -> dict[str, Any]:
        ended = self._succeeded and self._options.terminate_on_success
        return {"observation": self._observation, "task": self._task, "ended": ended}

    def observe(self, cameras: list[str] | None, optional: bool = False) -> dict[str, Any]:
        # Without a GPU, one image costs more than an expert's whole episode.
        names = () if optional else cameras or self._options.cameras
        return {"images": {name: self._render(name) for name in names}}

    def outcome(self) -> dict[str, Any]:
        when = "at some step" if self._succeeded else "at no step"
        return {"success": self._succeeded, "reason": f"success was true {when}"}

    def close(self) -> None:
        env, self._env, self._task = self._env, None, ""
        if env is not None:
            # If left to the garbage collector, this would free the next environment's buffers.
            if viewer := env.mujoco_renderer.viewer:
                viewer.con.free()
            env.close()

    def _render(self, camera: str) -> np.ndarray:
        env = self._env
        env.mujoco_renderer.camera_id = env.model.camera(camera).id
        pixels: np.ndarray = env.render()
        upside_down = camera.startswith("corner")
        return pixels[::-1, ::-1] if upside_down and self._options.upright else pixels


def create_environment(**options: Any) -> MetaWorldWorker:
    # Left alone, MuJoCo appends its warnings to a file in the current folder.
    mujoco.set_mju_user_warning(lambda text: print(f"MuJoCo: {text}", file=sys.stderr))
    return MetaWorldWorker(convert_table(options, Options, "metaworld"))
