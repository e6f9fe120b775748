"""The reference agent: it shows that the task can be won from the picture."""

import numpy as np

from .worker import GOAL, PLAYER


def agent(env):
    view = env.observe()
    while not view.ended:
        screen = view.images["screen"]
        down, right = find(screen, GOAL) - find(screen, PLAYER)
        wanted = {"w": down < 0, "s": down > 0, "a": right < 0, "d": right > 0}
        view = env.tick({"keys": [key for key in wanted if wanted[key]]}, observe=True)


def find(screen, colour):
    """The row and column of the first pixel of a colour."""
    return np.argwhere((screen == colour).all(axis=2))[0]
