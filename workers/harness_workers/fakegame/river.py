"""The level. All lengths are pixels: x runs across the screen, y from the start to the finish."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

WIDTH, HEIGHT = 1280, 720
FINISH = 6000
ISLET_SPACING = 250
COIN_SPACING = 150


class River:
    """One seed's layout. It never changes, so snapshots share it."""

    def __init__(self, seed: int, half_width: int, clearance: int) -> None:
        """`clearance` is how far the islets keep from the line of coins."""
        self.seed = seed % 2**64  # NumPy takes no negative seed.
        random = np.random.default_rng(self.seed)
        self._half_width = half_width
        self._phases = random.uniform(0, 2 * np.pi, 6).astype(np.float32)
        self._bend = random.choice([-1, 1]) / random.uniform(480, 620)

        y = np.arange(FINISH // ISLET_SPACING + 8) * ISLET_SPACING
        radius = random.uniform(28, 50, len(y))
        offset = random.choice([-1, 1], len(y)) * (radius + clearance)
        self._islets = np.array([self.lane(y) + offset, y, radius], np.float32)

        y = np.arange(2 * COIN_SPACING, FINISH, COIN_SPACING)
        self.coins = list(zip(self.lane(y).tolist(), y.tolist(), strict=True))

    def __deepcopy__(self, _: object) -> "River":
        return self

    def middle(self, y: NDArray[np.generic]) -> NDArray[np.float32]:
        """Where the river's middle is. It swings too far for a boat to go straight through."""
        y = y.astype(np.float32)
        swing = 300 * np.sin(y * np.float32(self._bend)) + 35 * np.sin(y / 210 + self._phases[0])
        return np.asarray(WIDTH / 2 + swing * _leaving_harbour(y))

    def lane(self, y: NDArray[np.generic]) -> NDArray[np.float32]:
        """A line that is always clear of land."""
        y = y.astype(np.float32)
        sway = self._half_width / 4 * np.sin(y / 260 + self._phases[1])
        return np.asarray(self.middle(y) + sway * _leaving_harbour(y))

    def ground(self, x: ArrayLike, y: ArrayLike) -> NDArray[np.float32]:
        """The height of the land, below 0 under water. Both the rules and the image use it."""
        x, y = np.asarray(x, np.float32), np.asarray(y, np.float32)
        a, b, c, d = self._phases[2:]
        hills = np.sin(x / 97 + 1.6 * np.sin(y / 143 + a)) * np.sin(y / 89 + np.sin(x / 171 + b))
        bumps = np.sin(x / 37 + np.sin(y / 61 + c)) * np.sin(y / 43 + d)
        bank = np.abs(x - self.middle(y)) - self._half_width
        bank += (hills + bumps / 4) * (26 + np.abs(bank) / 5)

        nearest = np.rint(y / ISLET_SPACING).astype(int).clip(0)
        islet_x, islet_y, radius = self._islets[:, nearest]
        islet = 1.7 * (radius - np.sqrt((x - islet_x) ** 2 + (y - islet_y) ** 2)) + 9 * bumps
        return np.asarray(np.maximum(bank, np.minimum(islet, 70)))


def _leaving_harbour(y: NDArray[np.float32]) -> NDArray[np.float32]:
    """Eases from 0 to 1, so that the river starts out straight."""
    return np.sin(np.clip((y - 300) / 1500, 0, 1) * (np.pi / 2)) ** 2
