"""Forward and inverse kinematics, on a copy of the simulation's state."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from harness_rpc import BadRequest, MissingDependency

from .drives import Values
from .engine import NEEDS_EXTRA, mujoco
from .simulation import Simulation

POSITION_TOLERANCE_M = 1e-4
ORIENTATION_TOLERANCE_RAD = 1e-3
_MAX_STEP_RAD = 0.3
_ITERATIONS = 100
_RANDOM_STARTS = 16
# A goal is no less out of reach at this distance, and the solver's numbers stay small.
_FAR_M = 1000
# An error of one radian weighs as much as one of this many metres.
_ORIENTATION_COST = 0.3

Poses = Mapping[str, Values]


class Solution(NamedTuple):
    joints: Values
    position_error_m: float
    orientation_error_rad: float

    @property
    def success(self) -> bool:
        return (
            self.position_error_m <= POSITION_TOLERANCE_M
            and self.orientation_error_rad <= ORIENTATION_TOLERANCE_RAD
        )

    @property
    def miss(self) -> float:
        return math.hypot(self.position_error_m, _ORIENTATION_COST * self.orientation_error_rad)

    @property
    def reason(self) -> str:
        if self.success:
            return ""
        turned = self.orientation_error_rad
        also = f" and {turned:.3g} rad" if turned > ORIENTATION_TOLERANCE_RAD else ""
        return f"out of reach: the nearest pose found is {self.position_error_m:.3g} m{also} away"


class Kinematics:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._model, self._drives = simulation.model, simulation.drives
        self.data = mujoco.MjData(self._model)
        self._quaternion = np.empty(4)
        # How fast each degree of freedom moves with each value of a command.
        self._speeds = np.zeros((self._model.nv, len(self._drives.names)))
        for joint, follower in self._drives.followers.items():
            self._speeds[self._model.jnt_dofadr[joint], follower.place] = follower.slope

    def pose(self, joints: Values) -> None:
        """Makes `data` the scene of this moment, but for these joints. Fingers stay put."""
        data, live = self.data, self._simulation.data
        data.qpos[:] = live.qpos
        self._drives.pose(data, joints)
        if self._model.nmocap:
            data.mocap_pos[:], data.mocap_quat[:] = live.mocap_pos, live.mocap_quat
        mujoco.mj_kinematics(self._model, data)

    def hands(self, joints: Values) -> dict[str, list[float]]:
        self.pose(joints)
        data, poses = self.data, {}
        for group, site in self._drives.hands.items():
            mujoco.mju_mat2Quat(self._quaternion, data.site_xmat[site])
            poses[group] = data.site_xpos[site].tolist() + self._quaternion.tolist()
        return poses

    def solve(self, goals: Poses, start: Values) -> Solution:
        """Searches from `start`, and if that fails from further ones, always the same."""
        best = None
        for guess in self._guesses(goals, start):
            found = self.descend(goals, guess)
            if found.success:
                return found
            if best is None or found.miss < best.miss - POSITION_TOLERANCE_M:
                best = found
        assert best is not None
        return best

    def descend(self, goals: Poses, start: Values) -> Solution:
        """The nearest that small steps from `start` come, within the joints' ranges."""
        _, solve_qp, configuration = self._solver
        places = self._movable(goals)
        speeds = self._speeds[:, places]
        low, high = self._drives.low[places], self._drives.high[places]
        joints = start.copy()
        joints[places] = joints[places].clip(low, high)
        best, stalled = self._measure(goals, joints), 0
        configuration.data.mocap_pos[:] = self.data.mocap_pos
        configuration.data.mocap_quat[:] = self.data.mocap_quat
        for _ in range(_ITERATIONS):
            if best.success or stalled == 5 or not places:
                break
            tasks = self._tasks(goals, joints)
            configuration.update(self.data.qpos)
            residuals = [task.compute_qp_residual(configuration) for task in tasks]
            jacobians, errors, dampings = zip(*residuals, strict=True)
            # Only the goals' own joints are unknowns. mink's problem has every body in the scene.
            jacobian = np.concatenate(jacobians) @ speeds
            step = solve_qp(
                jacobian.T @ jacobian + (1e-6 + sum(dampings)) * np.eye(len(places)),
                -np.concatenate(errors) @ jacobian,
                lb=np.maximum(low - joints[places], -_MAX_STEP_RAD),
                ub=np.minimum(high - joints[places], _MAX_STEP_RAD),
                solver="daqp",
            )
            if step is None:
                break
            joints[places] = (joints[places] + step).clip(low, high)
            found = self._measure(goals, joints)
            stalled = 0 if found.miss < 0.995 * best.miss else stalled + 1
            if found.miss < best.miss or found.success:
                best = found
        return best

    @cached_property
    def _solver(self) -> tuple[Any, Any, Any]:
        # mink brings SciPy, which would double the start-up time of a robot that never asks.
        try:
            import mink
            from qpsolvers import solve_qp
        except ImportError as error:
            raise MissingDependency(NEEDS_EXTRA) from error
        return mink, solve_qp, mink.Configuration(self._model)

    def _tasks(self, goals: Poses, joints: Values) -> list[Any]:
        mink, hands, tasks = self._solver[0], self.hands(joints), []
        for group, goal in goals.items():
            turned = len(goal) == 7
            cost = _ORIENTATION_COST * turned
            task = mink.FrameTask(self._drives.hands[group], "site", 1.0, cost, lm_damping=0.1)
            # mink's error is a twist, whose linear part any other orientation would bend.
            orientation = goal[3:] if turned else hands[group][3:]
            task.set_target(mink.SE3(np.concatenate([orientation, goal[:3].clip(-_FAR_M, _FAR_M)])))
            tasks.append(task)
        return tasks

    def _movable(self, goals: Poses) -> list[int]:
        for group in goals.keys() - self._drives.hands.keys():
            raise BadRequest(f"the group {group} has no hand")
        return [place for group in goals for place in self._drives.limbs[group].places]

    def _guesses(self, goals: Poses, start: Values) -> Iterator[Values]:
        yield start
        places = self._movable(goals)
        guess, rng = start.copy(), np.random.default_rng(0)
        guess[places] = self._simulation.home[places]
        yield guess
        for _ in range(_RANDOM_STARTS):
            guess[places] = rng.uniform(self._drives.low[places], self._drives.high[places])
            yield guess

    def _measure(self, goals: Poses, joints: Values) -> Solution:
        hands, distance, angle = self.hands(joints), 0.0, 0.0
        for group, goal in goals.items():
            hand = np.array(hands[group])
            distance = max(distance, math.dist(hand[:3], goal[:3]))
            if len(goal) == 7:
                angle = max(angle, float(np.linalg.norm(turn_between(hand[3:], goal[3:]))))
        return Solution(joints.copy(), distance, angle)


def turn_between(start: Values, end: Values) -> Values:
    """The shortest rotation from one quaternion to another, as a vector in the first's frame."""
    turn = np.empty(3)
    mujoco.mju_subQuat(turn, end, start)
    return turn
