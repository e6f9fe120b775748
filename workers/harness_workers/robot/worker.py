"""A MuJoCo model as a robot worker. Subclass `MujocoRobot` to give it tasks."""

from pathlib import Path
from typing import Any

from harness_rpc import ConfigError

from .cameras import Cameras
from .description import read_description
from .drives import Values
from .kinematics import Kinematics, Poses
from .planning import Planner
from .simulation import Simulation


class MujocoRobot:
    """`model` and `data` are MuJoCo's. After moving something in them, call `update`."""

    def __init__(self, embodiment: Path | str, graphics: str = "auto") -> None:
        self._description = description = read_description(Path(embodiment))
        try:
            self._simulation = simulation = Simulation(description)
            self._cameras = Cameras(simulation.model, simulation.data, description, graphics)
        except ConfigError as error:
            raise type(error)(f"{embodiment}: {error}") from error
        self.model, self.data = simulation.model, simulation.data
        self._drives = simulation.drives
        self._kinematics = Kinematics(simulation)
        self._planner = Planner(simulation, self._kinematics, description)
        if not self._drives.hands:  # then the profile offers none of them
            vars(self).update(fk=None, ik=None, plan=None)

    def profile(self) -> dict[str, Any]:
        return {
            "kind": "robot",
            "name": self._description.facts.name,
            "control_hz": self._description.control_hz,
            "action_low": self._drives.low,
            "action_high": self._drives.high,
            "cameras": self._cameras.sizes(),
            "home": self._simulation.home,
            "renderer": self._cameras.renderer,
        }

    def reset(self, task: str | None = None, seed: int = 0) -> dict[str, str]:
        self._simulation.reset()
        return {"instruction": ""}

    def tick(self, command: Values) -> dict[str, float] | None:
        self._drives.send(self.data, command)
        return self.coast()

    def coast(self) -> dict[str, float] | None:
        """One period passes. Each tick comes here, so a task judges its progress in an override."""
        self._simulation.step()
        return None

    def update(self) -> None:
        self._simulation.update()

    def state(self) -> dict[str, Any]:
        return {"joints": self._drives.measured(self.data).tolist(), "ended": False}

    def observe(self, cameras: list[str] | None = None) -> dict[str, Any]:
        return self._cameras.observe(cameras)

    def outcome(self) -> dict[str, Any]:
        return {"success": False, "reason": "this robot has no task"}

    def snapshot(self) -> Any:
        return self._simulation.save()

    def restore(self, snapshot: Any) -> None:
        self._simulation.load(snapshot)

    def fk(self, joints: Values | None = None) -> dict[str, Any]:
        joints = self._drives.measured(self.data) if joints is None else joints
        return {"poses": self._kinematics.hands(joints)}

    def ik(self, poses: Poses, start: Values | None = None) -> dict[str, Any]:
        if start is None:
            # Sending a gripper its measured value would let go of what it holds.
            start, grippers = self._drives.measured(self.data), self._drives.gripper_places
            start[grippers] = self._drives.targets(self.data)[grippers]
        found = self._kinematics.solve(poses, start)
        return {"success": found.success, "reason": found.reason, **found._asdict()}

    def plan(
        self,
        joints: Values | None = None,
        poses: Poses | None = None,
        straight: bool = False,
        seconds: float | None = None,
    ) -> dict[str, Any]:
        return self._planner.plan(joints, poses, straight, seconds)

    def close(self) -> None:
        self._cameras.close()


def create_environment(embodiment: Path | None = None, graphics: str = "auto") -> MujocoRobot:
    if embodiment is None:
        raise ConfigError(
            "the bench robot needs an embodiment that names a model: --embodiment NAME"
        )
    return MujocoRobot(embodiment, graphics)
