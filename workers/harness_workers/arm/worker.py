"""The desk arm's worker: the MuJoCo robot, and a judge of its task."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness_rpc import BadRequest
from harness_workers.robot.worker import MujocoRobot

from .tasks import INSTRUCTIONS, ArmTask, arrange_scene

EMBODIMENT = Path(__file__).parent / "embodiments" / "arm" / "embodiment.toml"
# The goal must stay met for this long, so that passing through it does not count.
HOLD_SECONDS = 0.25
# The share of the reward that coming nearer earns. Success earns the rest.
APPROACH_SHARE = 0.8


@dataclass
class ArmEpisode:
    """An episode's task, and how far the agent has got with it."""

    task: ArmTask
    first_distance: float
    met_since: float | None = None
    success: bool = False
    reward: float = 0.0


class DeskArm(MujocoRobot):
    """The desk arm. It judges its task after every control period."""

    def reset(self, task: str | None = "reach", seed: int = 0) -> dict[str, str]:
        if task not in INSTRUCTIONS:
            raise BadRequest(f"arm has no task {task!r}; it has {', '.join(INSTRUCTIONS)}")
        super().reset()
        arranged = arrange_scene(task, seed, self.model, self.data)
        self.update()
        self._episode = ArmEpisode(arranged, arranged.distance(self.data))
        return {"instruction": arranged.instruction}

    def coast(self) -> dict[str, float]:
        super().coast()
        episode, now = self._episode, self.data.time
        if not episode.task.judge(self.model, self.data):
            episode.met_since = None
        elif episode.met_since is None:
            episode.met_since = now
        else:
            episode.success = now - episode.met_since >= HOLD_SECONDS - 1e-9
        nearer = 1 - episode.task.distance(self.data) / episode.first_distance
        # Rounded, or a cube that settles by a micrometre would earn something.
        reward = 0.0 if episode.task.failed else APPROACH_SHARE * max(round(nearer, 3), 0)
        before, episode.reward = episode.reward, 1.0 if episode.success else reward
        return {"reward": episode.reward - before}

    def state(self) -> dict[str, Any]:
        return super().state() | {"ended": self._episode.success or self._episode.task.failed}

    def outcome(self) -> dict[str, Any]:
        episode = self._episode
        distance = episode.task.distance(self.data)
        if episode.success:
            reason = "goal reached"
        elif episode.task.failed:
            reason = "the cube was lifted"
        else:
            reason = f"not done, {distance * 100:.1f} cm from the goal"
        return {
            "success": episode.success,
            "reward": episode.reward,
            "process_score": 100 * episode.reward,
            "reason": reason,
            "distance_m": distance,
        }

    def snapshot(self) -> Any:
        return super().snapshot(), self._episode

    def restore(self, snapshot: Any) -> None:
        physics, self._episode = snapshot
        super().restore(physics)


def create_environment(embodiment: Path = EMBODIMENT, graphics: str = "fast") -> DeskArm:
    return DeskArm(embodiment, graphics)
