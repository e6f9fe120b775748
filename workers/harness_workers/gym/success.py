"""Decides whether an episode of a Gymnasium environment is a success."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

SuccessAt = Literal["any", "last"]
# The flags in `info`, each with the step at which its users read it: Meta-World sets `success`,
# and Gymnasium-Robotics `is_success`.
_FLAGS: dict[str, SuccessAt] = {"success": "any", "is_success": "last"}


@dataclass
class SuccessRule:
    """Follows one episode's `info`, and gives its outcome.

    Success is the environment's own flag, unless `needed_reward` is given. With neither it is not
    defined. A spec's `reward_threshold` is for the mean of many episodes, so it is not used.
    """

    needed_reward: float | None = None
    at: SuccessAt | None = None  # None leaves it to the flag's name
    _flag: str | None = None
    _ever_set: bool = False
    _set_now: bool = False

    def see(self, info: Mapping[str, Any]) -> None:
        """Call with the `info` of each step."""
        self._set_now = False
        for name in _FLAGS:
            if name in info:
                self._flag, self._set_now = name, bool(info[name])
                self._ever_set |= self._set_now
                return

    def outcome(self, reward: float, terminated: bool, truncated: bool) -> dict[str, Any]:
        success, reason = self._judge(reward, finished=bool(terminated or truncated))
        return {"success": success, "reward": reward, "reason": reason, "truncated": not terminated}

    def _judge(self, reward: float, finished: bool) -> tuple[bool | None, str]:
        # Stopping early must not count as doing well, as where each step costs reward.
        played = f"{'finished' if finished else 'stopped early'} with a reward of {reward:g}"
        if (needed := self.needed_reward) is not None:
            return finished and reward >= needed, f"{played}; a success needs {needed:g}"
        if self._flag is None:
            return (False, f"{played}; no step had a success flag") if self.at else (None, played)
        if (self.at or _FLAGS[self._flag]) == "any":
            when = "at some step" if self._ever_set else "at no step"
            return self._ever_set, f"{played}; {self._flag} was true {when}"
        last = f"{self._flag} was {str(self._set_now).lower()} at the last step"
        return finished and self._set_now, f"{played}; {last}"
