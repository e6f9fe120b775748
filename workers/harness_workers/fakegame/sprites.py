"""Small images with smooth edges. A shape is each pixel's distance from its outline."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Shape = NDArray[np.floating]

WHITE, SHADOW, HULL_RED = (255, 252, 244), (10, 30, 60), (240, 62, 72)
LEAVES = [(38, 122, 84), (62, 148, 78), (28, 100, 86), (244, 158, 170), (238, 166, 58)]


class Sprite(NamedTuple):
    """Drawing it turns a pixel into (pixel * keep + paint) / 256."""

    keep: NDArray[np.uint16]
    paint: NDArray[np.uint16]

    def draw(self, image: Pixels, x: float, y: float) -> None:
        """Blend the sprite in, centred on (x, y) and cut off at the image's edges."""
        height, width, _ = self.keep.shape
        top, left = round(y) - height // 2, round(x) - width // 2
        area = image[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
        part = np.s_[max(-top, 0) :, max(-left, 0) :]
        fits = np.s_[: area.shape[0], : area.shape[1]]
        area[:] = (area * self.keep[part][fits] + self.paint[part][fits]) >> 8


def _layered(*layers: tuple[Shape, tuple[int, ...], float]) -> Sprite:
    """Stack (shape, colour, opacity) layers, the first at the bottom."""
    keep, paint = np.full(3, 256, np.float32), np.zeros(3, np.float32)
    for shape, colour, opacity in layers:
        cover = opacity * np.clip(0.5 - shape, 0, 1)[..., None]
        keep = keep * (1 - cover)
        paint = paint * (1 - cover) + cover * 256 * np.array(colour, np.float32)
    return Sprite(keep.astype(np.uint16), paint.astype(np.uint16))


def _grid(reach: int) -> tuple[Shape, Shape]:
    steps = np.arange(-reach, reach + 1, dtype=np.float32)
    return steps[None, :], steps[:, None]


@cache
def boat(degrees: int) -> Sprite:
    x, y = _grid(46)
    sine, cosine = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))

    def hull(x: Shape, y: Shape) -> Shape:
        across, ahead = x * cosine + y * sine, x * sine - y * cosine
        sides = np.hypot(np.abs(across) + 49, ahead + 8) - 66
        return np.asarray(np.maximum(sides, -ahead - 28))

    across, ahead = np.abs(x * cosine + y * sine), x * sine - y * cosine
    deck = hull(x, y)
    return _layered(
        (hull(x - 6, y - 7), SHADOW, 0.35),
        (deck, WHITE, 1),
        (deck + 3, HULL_RED, 1),
        (np.maximum(across - 2, deck + 2), WHITE, 1),
        (np.maximum(np.hypot(across, ahead + 2) - 11, -ahead - 1), (190, 236, 250), 1),
        (np.maximum(across - 9, np.abs(ahead + 8) - 10), (44, 48, 78), 1),
        (np.hypot(across, ahead + 7) - 6, (255, 206, 84), 1),
        (np.maximum(across - 5, np.abs(ahead + 29) - 5), (44, 48, 78), 1),
    )


@cache
def tree(radius: int, kind: int) -> Sprite:
    x, y = _grid(radius + 12)

    def crown(shift: float, size: float, lobes: int) -> Shape:
        ripple = np.abs(np.sin(np.arctan2(y - shift, x - shift) * lobes / 2 + kind))
        return np.asarray(np.hypot(x - shift, y - shift) - radius * size * (0.86 + 0.14 * ripple))

    return _layered(
        (crown(9, 1, 8), SHADOW, 0.3),
        (crown(0, 1, 8), LEAVES[kind], 1),
        (crown(-2, 0.7, 6), (255, 255, 170), 0.17),
        (crown(-4, 0.38, 4), (255, 255, 200), 0.22),
    )


@cache
def coin(turn: int) -> Sprite:
    """`turn` counts tenths of a half turn."""
    x, y = _grid(19)
    x = x / (0.3 + 0.7 * abs(math.cos(turn * math.pi / 10)))
    return _layered(
        (np.hypot(x - 4, y - 5) - 12, SHADOW, 0.3),
        (np.hypot(x, y) - 13, (255, 232, 140), 1),
        (np.hypot(x, y) - 10, (250, 184, 44), 1),
        (np.abs(x) + np.abs(y) * 0.7 - 4.5, (255, 244, 190), 1),
    )


@cache
def disc(radius: int, colour: tuple[int, ...], opacity: float) -> Sprite:
    return _layered((np.hypot(*_grid(radius + 1)) - radius, colour, opacity))


@cache
def bar(length: int, radius: int, colour: tuple[int, ...], opacity: float) -> Sprite:
    x = np.abs(np.arange(-length // 2 - radius, length // 2 + radius + 1, dtype=np.float32))
    shape = np.hypot((x - length / 2).clip(0), _grid(radius + 1)[1]) - radius
    return _layered((shape, colour, opacity))


@cache
def foam(age: float) -> Sprite:
    """One step's piece of the wake, which widens and fades as `age` goes from 0 to 1."""
    x, y = _grid(44)
    x, y = np.abs(x), y[28:-28]
    spray = np.hypot(x - 11 - 26 * age - y / 7, (np.abs(y) - 8).clip(0)) - 4 + 2 * age
    churn = np.hypot(x, y) - 13 * (1 - age)
    return _layered((spray, WHITE, 0.75 * (1 - age)), (churn, (200, 240, 250), 0.5 * (1 - age)))


@cache
def splash() -> Sprite:
    x, y = _grid(64)
    star = np.hypot(x, y) * (1 + 0.45 * np.abs(np.sin(np.arctan2(y, x) * 5.5)))
    return _layered((star - 62, WHITE, 0.9), (star - 46, (255, 150, 50), 1), (star - 26, WHITE, 1))
