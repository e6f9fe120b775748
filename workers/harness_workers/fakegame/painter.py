"""The image. Land is painted once, a strip at a time as it scrolls in; a frame copies strips."""

import math
from functools import cache

import numpy as np

from . import sprites
from .boat import WAKE_LENGTH, Boat
from .river import FINISH, HEIGHT, WIDTH, River
from .sprites import SHADOW, WHITE, Pixels

BOAT_ROW = 540
STRIP = 48
SUN = 7  # Shadows fall this far down and to the right.
DEEPEST, HIGHEST, STEEPEST = -110, 700, 32

# The ground's height where each terrace starts, its colour, and how strong a shadow it casts.
TERRACES = [
    (DEEPEST - 9, (22, 112, 168), 0),
    (-96, (26, 132, 182), 0),
    (-62, (38, 160, 196), 0),
    (-32, (84, 198, 210), 0),
    (-7, (222, 248, 246), 0),
    (0, (246, 224, 164), 0.12),
    (26, (176, 208, 104), 0.2),
    (76, (134, 190, 92), 0.22),
    (140, (98, 166, 88), 0.24),
    (210, (70, 140, 90), 0.26),
    (290, (200, 112, 84), 0.34),
    (350, (222, 140, 96), 0.3),
    (420, (236, 170, 114), 0.3),
    (500, (246, 198, 140), 0.28),
    (590, (249, 220, 170), 0.26),
    (690, (249, 236, 204), 0.24),
]


class Painter:
    """Draws one river's frames, and caches the strips of land in view."""

    def __init__(self, river: River) -> None:
        self._river = river
        self._strips: dict[int, Pixels] = {}
        random = np.random.default_rng(river.seed)
        x, y = random.uniform((0, -300), (WIDTH, FINISH + HEIGHT), (1300, 2)).T
        radius = random.integers(4, 8, len(x)) * 4
        kind = random.choice(len(sprites.LEAVES), len(x), p=[0.33, 0.3, 0.25, 0.06, 0.06])
        ground = river.ground(x, y)
        on_grass = np.abs(ground - 160) < 105
        self._trees = np.column_stack([x, y, radius, kind])[on_grass].astype(int)
        self._ripples = np.column_stack([x, y, radius])[ground < -70].astype(int)

    def draw(self, screen: Pixels, boat: Boat) -> None:
        top = round(boat.y) + BOAT_ROW  # The y of the screen's first row.
        in_view = range((top - HEIGHT) // STRIP + 1, -(-top // STRIP) + 1)
        self._strips = {
            i: self._strips[i] if i in self._strips else self._strip(i) for i in in_view
        }
        for index, strip in self._strips.items():
            row = top - index * STRIP
            screen[max(row, 0) : row + STRIP] = strip[max(-row, 0) : HEIGHT - row]

        for age, (x, y) in enumerate(boat.wake):
            sprites.foam(age / WAKE_LENGTH).draw(screen, x, top - y + 8)
        for x, y in self._river.coins:
            if -20 < top - y < HEIGHT + 20 and (x, y) not in boat.coins:
                sprites.coin(int(boat.y + y) // 24 % 10).draw(screen, x, top - y)
        heading = math.degrees(math.atan2(boat.drift, boat.speed + 8))
        sprites.boat(round(heading / 4) * 4).draw(screen, boat.x, BOAT_ROW)
        if boat.wrecked:
            sprites.splash().draw(screen, boat.x, BOAT_ROW - 24)

        travelled = round(300 * min(boat.y / FINISH, 1))
        sprites.bar(316, 17, SHADOW, 0.7).draw(screen, 190, 680)
        screen[678:683, 40:340] = (110, 130, 150)
        screen[678:683, 40 : 40 + travelled] = (255, 206, 84)
        sprites.disc(8, WHITE, 1).draw(screen, 40 + travelled, 680)

    def _strip(self, index: int) -> Pixels:
        top = index * STRIP
        y = top - np.arange(-SUN, STRIP)[:, None]
        ground = self._river.ground(np.arange(-SUN, WIDTH), y).clip(DEEPEST, HIGHEST)
        here, sunward = ground[SUN:, SUN:], ground[:-SUN, :-SUN]
        level = (2 * (here - DEEPEST)).astype(np.int32)
        rise = (2 * (sunward - here)).clip(0, 2 * STEEPEST - 1).astype(np.int32)
        strip: Pixels = _palette().take(level * (2 * STEEPEST) + rise, axis=0)

        if top - STRIP <= FINISH < top:
            rows, columns = np.nonzero(here < 0)
            strip[rows, columns] = np.array([WHITE, SHADOW])[(rows // 16 + columns // 16) % 2]
        for x, ripple_y, length in self._ripples[np.abs(self._ripples[:, 1] - top + 24) < 28]:
            sprites.bar(int(length), 2, WHITE, 0.16).draw(strip, x, top - ripple_y)
        for x, tree_y, radius, kind in self._trees[np.abs(self._trees[:, 1] - top + 24) < 66]:
            sprites.tree(int(radius), int(kind)).draw(strip, x, top - tree_y)
        return strip


@cache
def _palette() -> Pixels:
    """A colour for each height and each rise towards the sun, in half pixels, as one long row."""
    starts, colours, shadows = zip(*TERRACES, strict=True)
    edges = np.repeat(starts, 2)[1:] + np.resize([0.8, -0.8], 2 * len(starts) - 1)

    def by_terrace(height: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(height, edges, np.repeat(values, 2)[:-1]))

    height = np.arange(DEEPEST, HIGHEST + 1, 0.5)[:, None]
    rise = np.arange(0, STEEPEST, 0.5)
    lit = np.stack([by_terrace(height, channel) for channel in np.transpose(colours)], axis=-1)
    shade = by_terrace(height + rise, np.cumsum(shadows)) - by_terrace(height, np.cumsum(shadows))
    return np.asarray(lit + (SHADOW - lit) * shade[..., None], np.uint8).reshape(-1, 3)
