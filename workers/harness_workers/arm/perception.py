"""Finds coloured things in a camera's colour and depth images."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness_rpc.skills import pixel_to_world

Points = NDArray[np.float64]

# The direction of each colour in RGB, which light and shade leave alone.
_HUES = {
    "red": (0.92, 0.16, 0.18),
    "yellow": (1.0, 0.84, 0.12),
    "blue": (0.14, 0.42, 0.98),
    "green": (0.16, 0.8, 0.42),
    "purple": (0.72, 0.25, 0.95),
}
_SAME_HUE = 0.99  # a cosine
_CUBE_TOP_M = 0.04


def points_of(view: Any, colour: str, camera: str = "front") -> Points:
    """The points in the world that show this colour."""
    image, depth = view.images[camera], view.images[f"{camera}_depth"]
    stride = image.shape[0] // depth.shape[0]
    hue = np.array(_HUES[colour], np.float32)
    rgb = image.astype(np.float32)
    matches = rgb @ hue > _SAME_HUE * np.linalg.norm(hue) * np.linalg.norm(rgb, axis=2)
    # A pixel of depth counts if all the pixels of colour in it match.
    blocks = matches.reshape(depth.shape[0], stride, depth.shape[1], stride)
    rows, columns = np.nonzero(blocks.all(axis=(1, 3)))
    points = pixel_to_world(view, f"{camera}_depth", columns, rows)
    if len(points) < 8:
        raise LookupError(f"nothing {colour} is in sight")
    return points


def find_cube(view: Any, colour: str) -> tuple[Points, float]:
    """The middle of a cube on the table as (x, y), and its turn from -45 to 45 degrees."""
    points = points_of(view, colour)
    outline = points[points[:, 2] < _CUBE_TOP_M + 0.005, :2]
    # Its sides lie along those of the smallest rectangle around it.
    angles = np.radians(np.arange(-45, 45))
    axes = np.array([[np.cos(angles), np.sin(angles)], [-np.sin(angles), np.cos(angles)]])
    along = np.einsum("aij,ni->jan", axes, outline)
    low, high = along.min(axis=2), along.max(axis=2)
    best = (high - low).prod(axis=1).argmin()
    return (low[best] + high[best]) / 2 @ axes[:, :, best], float(angles[best])


def find_pad(view: Any) -> Points:
    points = points_of(view, "green")[:, :2]
    middle: Points = (points.min(axis=0) + points.max(axis=0)) / 2
    return middle


def find_ball(view: Any) -> Points:
    """The centre c of the sphere through its points p, from |p|² = 2 p·c + r² - |c|²."""
    points = points_of(view, "purple")
    terms = np.column_stack([2 * points, np.ones(len(points))])
    centre: Points = np.linalg.lstsq(terms, (points**2).sum(axis=1), rcond=None)[0][:3]
    return centre
