"""What a moving robot would hit, if all else stayed where it is."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .actuators import FloatArray
from .engine import mujoco
from .kinematics import Kinematics
from .model import moved_by
from .simulation import Simulation

# Bodies that touch at the start, as a grasped thing and the table do, may sink this much deeper.
_SLACK_M = 0.002


class Collisions:
    """Checks one path for collisions. Contacts that exist at its start are allowed."""

    def __init__(self, simulation: Simulation, kinematics: Kinematics, start: FloatArray) -> None:
        self._model, self._kinematics = simulation.model, kinematics
        self._data = kinematics.data
        actuators = simulation.actuators
        self._moving = np.zeros(self._model.nbody, bool)
        self._moving[list(moved_by(self._model, list(actuators.couplings)))] = True
        # For each grasped object: its qpos address, the hand's body, and its pose in the hand.
        self._carried: list[tuple[int, int, FloatArray]] = []
        touching = self._depths(actuators.measured(simulation.data), within=_SLACK_M / 2)
        for group, site in actuators.hands.items():
            bodies = moved_by(self._model, actuators.groups[group].joints)
            self._pick_up(touching, bodies, self._model.site_bodyid[site])
        self._allowed = {pair: depth + _SLACK_M for pair, depth in self._depths(start).items()}

    def at(self, joints: FloatArray) -> Iterator[tuple[str, str]]:
        """The names of each pair that collides here for the first time; the moving one is first."""
        for pair, depth in self._depths(joints).items():
            if depth > self._allowed.get(pair, 0):
                self._allowed[pair] = np.inf
                yield self._name(pair[0]), self._name(pair[1])

    def _pick_up(self, touching: dict[tuple[int, int], float], bodies: set[int], hand: int) -> None:
        """Marks as grasped each free body that two parts of one joint group touch."""
        model, holders = self._model, dict[int, set[int]]()
        for part, other in touching:
            if part in bodies and other > 0:
                holders.setdefault(model.body_rootid[other], set()).add(part)
        for root, parts in holders.items():
            joint = model.body_jntadr[root]
            free = joint >= 0 and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE
            if free and len(parts) > 1 and root != model.body_rootid[hand]:
                address = model.jnt_qposadr[joint]
                inverse, grip = np.empty((2, 7))
                mujoco.mju_negPose(*_parts(inverse), self._data.xpos[hand], self._data.xquat[hand])
                thing = self._data.qpos[address : address + 7]
                mujoco.mju_mulPose(*_parts(grip), *_parts(inverse), *_parts(thing))
                self._carried.append((address, hand, grip))
                self._moving |= model.body_rootid == root

    def _depths(self, joints: FloatArray, within: float = 0) -> dict[tuple[int, int], float]:
        """How deep each moving body lies in another. A geom of the world counts as body -1 - id."""
        model, data = self._model, self._data
        self._kinematics.pose(joints)
        for address, hand, grip in self._carried:
            thing = data.qpos[address : address + 7]
            mujoco.mju_mulPose(*_parts(thing), data.xpos[hand], data.xquat[hand], *_parts(grip))
        mujoco.mj_fwdKinematics(model, data)
        mujoco.mj_collision(model, data)
        depths: dict[tuple[int, int], float] = {}
        pairs, gaps = data.contact.geom, data.contact.dist
        moving = self._moving[model.geom_bodyid[pairs]].any(axis=1)
        for contact in np.flatnonzero(moving & (gaps <= within) & (pairs >= 0).all(axis=1)):
            first, second = sorted(
                (int(model.geom_bodyid[geom]) or -1 - int(geom) for geom in pairs[contact]),
                key=lambda body: (body < 0 or not self._moving[body], body),
            )
            depths[first, second] = max(-gaps[contact], depths.get((first, second), 0))
        return depths

    def _name(self, body: int) -> str:
        if body < 0:
            return str(self._model.geom(-1 - body).name or "world")
        return str(self._model.body(body).name or f"body {body}")


def _parts(pose: FloatArray) -> tuple[Any, Any]:
    return pose[:3], pose[3:]
