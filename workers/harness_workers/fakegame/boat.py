"""The rules: how the boat moves, what it collects and how it sinks."""

import math
from dataclasses import dataclass

import numpy as np

from .river import FINISH, River

# Bow, stern and both sides, from the boat's centre.
HULL = np.array([[0, 22], [0, -22], [-13, 0], [13, 0]])
SIDEWAYS_SPEED = 20
COIN_REACH = 40
WAKE_LENGTH = 10
FINISH_REWARD = 50


@dataclass(frozen=True)
class Boat:
    """All that changes in an episode. Speeds are pixels a step."""

    x: float
    y: float = 0
    drift: float = 0
    speed: float = 0
    wake: tuple[tuple[float, float], ...] = ()
    coins: frozenset[tuple[float, float]] = frozenset()
    wrecked: bool = False

    @property
    def finished(self) -> bool:
        return self.y >= FINISH and not self.wrecked

    @property
    def reward(self) -> float:
        return float(len(self.coins) + (FINISH_REWARD if self.finished else 0))

    def moved(self, river: River, rudder: float, speed: float) -> "Boat":
        """The boat one step on. It eases towards `speed`; `rudder` is -1 (left) to 1 (right)."""
        drift = self.drift + (rudder * SIDEWAYS_SPEED - self.drift) * 0.45
        speed = self.speed + (speed - self.speed) * 0.2
        x, y = self.x + drift, self.y + speed

        reached = {coin for coin in river.coins if math.dist((x, y), coin) < COIN_REACH}
        return Boat(
            x,
            y,
            drift,
            speed,
            wake=((self.x, self.y), *self.wake)[:WAKE_LENGTH],
            coins=self.coins | reached,
            wrecked=bool(river.ground(x + HULL[:, 0], y + HULL[:, 1]).max() > 0),
        )
