"""What an embodiment says about a MuJoCo robot."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from harness_rpc import ConfigError, convert_table, suggest
from harness_rpc.kinds import Point, RobotFacts, Vector, load_embodiment


class CameraMount(Struct):
    """A camera to add to the model. Its points are in the frame of `body`."""

    position: Point
    look_at: Point
    up: Point | None = None
    body: str = "world"
    fovy: Annotated[float, Meta(ge=1, le=170)] = 45


class WorkerTable(Struct):
    """An embodiment's [worker] table."""

    model: str
    package: str | None = None
    home: str | Vector | None = None
    hands: dict[str, str] = {}
    grippers: dict[str, Annotated[list[str], Meta(min_length=1)]] = {}
    cameras: dict[str, str | CameraMount] = {}


class GroupNames(Struct, frozen=True):
    """A group of joints and its gripper, by their names in the model."""

    name: str
    joints: list[str]
    gripper: str | None
    fingers: list[str]  # the actuators or joints that get the gripper's value


class RobotDescription(Struct, frozen=True):
    """An embodiment, checked, with its model file found and its control rate worked out."""

    facts: RobotFacts
    table: WorkerTable
    groups: list[GroupNames]
    model_file: Path
    control_hz: float
    period: float
    """The simulated seconds of one command."""


def read_description(path: Path) -> RobotDescription:
    embodiment = load_embodiment(path)
    if embodiment.kind != "robot":
        raise ConfigError(f"{path}: its kind is {embodiment.kind}, not robot")
    facts = convert_table(embodiment.facts, RobotFacts, str(path))
    table = convert_table(embodiment.worker, WorkerTable, f"{path}: [worker]")
    paced = facts.max_hz or (facts.step_seconds and 1 / facts.step_seconds)
    if not (control_hz := facts.control_hz or paced):
        raise ConfigError(f"{path}: missing key 'control_hz'")
    groups = _groups(facts, table, path)
    for key, given, known in (
        ("hands", table.hands, [group.name for group in groups]),
        ("grippers", table.grippers, [group.gripper for group in groups if group.gripper]),
        ("cameras", table.cameras, list(facts.cameras)),
    ):
        for name in given.keys() - set(known):
            raise ConfigError(f"{path}: unknown key 'worker.{key}.{name}'; {suggest(name, known)}")
    for name in facts.shield.workspace.keys() - table.hands.keys():
        raise ConfigError(f"{path}: 'shield.workspace.{name}' needs a site in 'worker.hands'")
    model_file = _folder(table.package, path) / table.model
    if not model_file.is_file():
        raise ConfigError(f"{path}: 'worker.model': there is no file {model_file}")
    return RobotDescription(facts, table, groups, model_file, control_hz, 1 / (paced or control_hz))


def _groups(facts: RobotFacts, table: WorkerTable, path: Path) -> list[GroupNames]:
    if not facts.groups:
        raise ConfigError(f"{path}: missing key 'groups'")
    groups = []
    for group in facts.groups:
        if isinstance(group.joints, int):
            raise ConfigError(f"{path}: list the joints of {group.name} by the model's names")
        gripper = f"{group.name}_gripper" if group.gripper is True else group.gripper
        fingers = table.grippers.get(gripper, [gripper]) if gripper else []
        groups.append(GroupNames(group.name, group.joints, gripper or None, fingers))
    return groups


def _folder(package: str | None, path: Path) -> Path:
    if package is None:
        return path.parent
    # Finding a top-level package runs none of its code.
    spec = find_spec(package) if package.isidentifier() else None
    if not spec or not spec.submodule_search_locations:
        raise ConfigError(f"{path}: 'worker.package': no package {package!r} is installed")
    return Path(next(iter(spec.submodule_search_locations)))
