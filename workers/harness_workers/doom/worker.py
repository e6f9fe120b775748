"""Doom as a game worker. One step is one of the engine's tics."""

from typing import Any

from harness_rpc import BadRequest, ConfigError

from . import engine
from .engine import vizdoom
from .scenarios import SCENARIOS, TICS_PER_SECOND

KEYS = {
    "w": "MOVE_FORWARD",
    "s": "MOVE_BACKWARD",
    "a": "MOVE_LEFT",
    "d": "MOVE_RIGHT",
    "left": "TURN_LEFT",
    "right": "TURN_RIGHT",
    "shift": "SPEED",
    "e": "USE",
} | {str(slot): f"SELECT_WEAPON{slot}" for slot in range(1, 8)}
BUTTONS = [*KEYS.values(), "ATTACK", "TURN_LEFT_RIGHT_DELTA"]
DEGREES_PER_PIXEL = 0.1
_OUT_OF_TIME = "out of time"
CONTROLS = (
    "Move with w, a, s and d, and hold shift to run. Turn with the left and right keys or the "
    f"mouse ({DEGREES_PER_PIXEL} degrees a pixel of dx). The left button fires, e opens doors and "
    "1 to 7 choose a weapon."
)


class Doom:
    """A game worker on ViZDoom. It has no snapshots, as a loaded game does not replay exactly."""

    def __init__(self, width: int, height: int, clock: bool) -> None:
        if not isinstance(clock, bool):
            raise ConfigError(f"doom: clock must be true or false, not {clock!r}")
        self._size = engine.resolution(width, height)
        self._screen = {"width": int(width), "height": int(height)}
        self._clock = clock
        self._game = vizdoom.DoomGame()

    def profile(self) -> dict[str, Any]:
        return {
            "kind": "game",
            "name": "doom",
            "control_hz": TICS_PER_SECOND,
            "screen": self._screen,
        } | ({"max_hz": TICS_PER_SECOND} if self._clock else {})

    def reset(self, task: str = "basic", seed: int = 0) -> dict[str, str]:
        if task not in SCENARIOS:
            raise BadRequest(f"doom has no task {task!r}; it has {', '.join(SCENARIOS)}")
        # A used engine carries traces of the last episode into the next one's first images.
        self._game.close()
        self._game = engine.start(task, seed, self._size, BUTTONS)
        self._scenario = SCENARIOS[task]
        self._tics = self._kills = 0
        self._reward = 0.0
        self._image = self._game.get_state().screen_buffer
        return {"instruction": f"{self._scenario.instruction} {CONTROLS}"}

    def tick(self, command: dict[str, Any]) -> dict[str, float]:
        held = [key in command["keys"] for key in KEYS]
        turn = command["dx"] * DEGREES_PER_PIXEL
        kills, hits = self._read("KILLCOUNT"), self._read("HITCOUNT")
        reward = self._game.make_action([*held, "left" in command["buttons"], turn])
        # Monsters also kill each other. A kill is the player's if a hit of theirs came with it.
        self._kills += min(self._read("KILLCOUNT") - kills, self._read("HITCOUNT") - hits)
        self._tics += 1
        self._reward += reward
        # The engine draws nothing once the player has died or left, so the last image stays.
        if (drawn := self._game.get_state()) is not None:
            self._image = drawn.screen_buffer
        return {"reward": reward}

    def coast(self) -> None:
        self.tick({"keys": [], "buttons": [], "dx": 0})

    def state(self) -> dict[str, Any]:
        """Only what the screen shows as well."""
        return {
            "ended": self._ending() is not None,
            "health": max(self._read("HEALTH"), 0),
            "ammo": max(self._read("SELECTED_WEAPON_AMMO"), 0),
        }

    def observe(self) -> dict[str, Any]:
        return {"images": {"screen": self._image}}

    def outcome(self) -> dict[str, Any]:
        progress, ending = self._progress(), self._ending()
        return {
            "success": progress == 1,
            "reward": self._reward,
            "process_score": 100 * progress,
            "reason": ending,
            "truncated": ending == _OUT_OF_TIME,
            "kills": self._kills,
        }

    def close(self) -> None:
        self._game.close()

    def _read(self, variable: str) -> int:
        return int(self._game.get_game_variable(getattr(vizdoom.GameVariable, variable)))

    def _progress(self) -> float:
        reached = {
            "kills": self._kills,
            "armor": self._read("ARMOR"),
            "tics_alive": self._tics - 1 if self._game.is_player_dead() else self._tics,
        }
        return min(reached[self._scenario.measure] / self._scenario.target, 1)

    def _ending(self) -> str | None:
        if self._progress() == 1:
            return "goal reached"
        if self._game.is_player_dead():
            return "died"
        if self._game.is_episode_finished():
            return "level over"
        return _OUT_OF_TIME if self._tics >= self._scenario.tics else None


def create_environment(width: int = 1280, height: int = 720, clock: bool = False) -> Doom:
    return Doom(width, height, clock)
