"""Reads a model file, and mends what keeps a published one from moving."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .engine import mujoco

_OVERLAP_M = 0.001  # shut fingers sink into each other by less


def read_spec(path: Path) -> Any:
    spec = mujoco.MjSpec.from_file(str(path))
    if path.suffix.lower() == ".urdf":
        # Fused links would lose their names, and the base would be one body with the world.
        spec.compiler.fusestatic = False
        spec.compiler.balanceinertia = True  # changes only an inertia that no body can have
    for mesh in spec.meshes:
        if mesh.file.startswith("package://"):
            mesh.file = _in_ros_package(mesh.file, path.resolve())
    return spec


def overlapping_links(model: Any, driven: list[int], home: Any) -> set[tuple[int, int]]:
    """The pairs of a robot's links that overlap both as it was built and at home.

    MuJoCo collides a mesh as its convex hull, and a fixed base also with the link that it carries.
    """
    roots = model.body_rootid
    robots = set(roots[model.jnt_bodyid[driven]])
    pairs = _overlaps(model, home) & _overlaps(model, model.qpos0)
    return {(one, other) for one, other in pairs if roots[one] == roots[other] in robots}


def are_adjacent(model: Any, one: int, other: int) -> bool:
    """Whether a joint connects two bodies. `one` has the lower id."""
    parent = model.body_parentid[model.body_weldid[other]]
    return bool(model.body_weldid[parent] == model.body_weldid[one])


def exclude_pairs(spec: Any, pairs: Iterable[tuple[int, int]]) -> None:
    for pair in sorted(pairs):
        bodies = [spec.bodies[body] for body in pair]
        for body, number in zip(bodies, pair, strict=True):
            body.name = body.name or f"body {number}"
        one, other = (body.name for body in bodies)
        spec.add_exclude(bodyname1=one, bodyname2=other)


def _overlaps(model: Any, positions: Any) -> set[tuple[int, int]]:
    data = mujoco.MjData(model)
    data.qpos[:] = positions
    mujoco.mj_fwdKinematics(model, data)
    mujoco.mj_collision(model, data)
    found = set()
    for contact in np.flatnonzero((data.contact.geom >= 0).all(axis=1)):
        one, other = sorted(model.geom_bodyid[data.contact.geom[contact]].tolist())
        if data.contact.dist[contact] < (0 if are_adjacent(model, one, other) else -_OVERLAP_M):
            found.add((one, other))
    return found


def _in_ros_package(url: str, model_file: Path) -> str:
    """Looks in the model's folder and those above it, with and without the package's name."""
    name = url.removeprefix("package://")
    places = (f / part for f in model_file.parents for part in (name, name.partition("/")[2]))
    return str(next(filter(Path.is_file, places), url))
