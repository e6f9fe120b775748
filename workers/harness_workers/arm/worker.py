"""The desk arm's worker: the MuJoCo robot, and a judge of its task."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness_rpc import BadRequest
from harness_workers.robot.worker import MujocoRobot

from .tasks import INSTRUCTIONS, Task, lay_table

EMBODIMENT = Path(__file__).parent / "embodiments" / "arm" / "embodiment.toml"
# The goal must stay met for this long, so that passing through it does not count.
HOLD_SECONDS = 0.25
# The share of the reward that coming nearer earns. Success earns the rest.
APPROACH_SHARE = 0.8


@dataclass
class Standing:
    task: Task
    first_distance: float
    met_since: float | None = None
    success: bool = False
    reward: float = 0.0


class Arm(MujocoRobot):
    def reset(self, task: str | None = "reach", seed: int = 0) -> dict[str, str]:
        if task not in INSTRUCTIONS:
            raise BadRequest(f"arm has no task {task!r}; it has {', '.join(INSTRUCTIONS)}")
        super().reset()
        laid = lay_table(task, seed, self.model, self.data)
        self.update()
        self._standing = Standing(laid, laid.distance(self.data))
        return {"instruction": laid.instruction}

    def coast(self) -> dict[str, float]:
        super().coast()
        standing, now = self._standing, self.data.time
        if not standing.task.judge(self.model, self.data):
            standing.met_since = None
        elif standing.met_since is None:
            standing.met_since = now
        else:
            standing.success = now - standing.met_since >= HOLD_SECONDS - 1e-9
        nearer = 1 - standing.task.distance(self.data) / standing.first_distance
        # Rounded, or a cube that settles by a micrometre would earn something.
        reward = APPROACH_SHARE * max(round(nearer, 3), 0) * (not standing.task.spoiled)
        before, standing.reward = standing.reward, 1.0 if standing.success else reward
        return {"reward": standing.reward - before}

    def state(self) -> dict[str, Any]:
        return super().state() | {"ended": self._standing.success or self._standing.task.spoiled}

    def outcome(self) -> dict[str, Any]:
        standing = self._standing
        distance = standing.task.distance(self.data)
        if standing.success:
            reason = "goal reached"
        elif standing.task.spoiled:
            reason = "the cube was lifted"
        else:
            reason = f"not done, {distance * 100:.1f} cm from the goal"
        return {
            "success": standing.success,
            "reward": standing.reward,
            "process_score": 100 * standing.reward,
            "reason": reason,
            "distance_m": distance,
        }

    def snapshot(self) -> Any:
        return super().snapshot(), self._standing

    def restore(self, snapshot: Any) -> None:
        physics, self._standing = snapshot
        super().restore(physics)


def create_environment(embodiment: Path = EMBODIMENT, graphics: str = "auto") -> Arm:
    return Arm(embodiment, graphics)
