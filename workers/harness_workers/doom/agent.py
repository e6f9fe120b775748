"""The reference agent. It reads the instruction and the image, and finds things by colour."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness_rpc import Env
from harness_rpc.skills import Game

FULL_VIEW_PX = 1100  # The mouse's motion that turns by about one image's width.


def agent(env: Env) -> None:
    play = gather_medikits if "medikits" in env.instruction else shoot_monster
    game, view = Game(env), env.observe()
    while not view.ended:
        command = play(view.images["screen"])
        if view.step % 12 == 11:  # A rocket launcher ignores a trigger that was already held.
            command["buttons"] = []
        view = game.tick(command, observe=True)


def shoot_monster(screen: NDArray[np.uint8]) -> dict[str, Any]:
    """Turn to the only blue thing near the horizon, and fire once it is in the middle."""
    red, green, blue = _band(screen, 0.36, 0.48)
    _, columns = np.nonzero((blue > 2 * red + 20) & (blue > 2 * green + 20))
    if not len(columns):
        return {"dx": 40}
    offset = (columns.min() + columns.max() + 1) / 2 / red.shape[1] - 0.5
    return {"dx": _turn(offset), "buttons": ["left"] if abs(offset) < 0.015 else []}


def gather_medikits(screen: NDArray[np.uint8]) -> dict[str, Any]:
    """Run to a grey thing on the green floor, the nearer and the straighter ahead the better."""
    red, green, blue = _band(screen, 0.43, 0.79)
    rows, columns = np.nonzero((blue > 90) & (red > 90) & (green - blue < 12))
    if not len(columns):
        return {"dx": 80}
    offsets = columns / red.shape[1] - 0.5
    offset = offsets[np.argmax((rows + 1) / (0.1 + np.abs(offsets)))]
    return {"dx": _turn(offset), "keys": ["w", "shift"]}


def _band(screen: NDArray[np.uint8], top: float, bottom: float) -> NDArray[np.int16]:
    """The red, green and blue of some rows, thinned to about 320 columns."""
    height, width, _ = screen.shape
    stride = max(width // 320, 1)
    rows = screen[round(top * height) : round(bottom * height) : stride, ::stride]
    return np.moveaxis(rows.astype(np.int16), 2, 0)


def _turn(offset: float) -> int:
    return round(max(-120, min(offset * FULL_VIEW_PX * 0.7, 120)))
