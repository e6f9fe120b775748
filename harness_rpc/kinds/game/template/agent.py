"""The reference agent: it shows that the task can be won from the image."""

import numpy as np

from harness_rpc.skills import Game

# Not imported from the worker: in a run, only the reference agent can see the worker's code.
PLAYER, GOAL = (80, 170, 255), (255, 206, 84)


def agent(env):
    game = Game(env)
    while not env.ended:
        screen = game.screenshot()
        down, right = find(screen, GOAL) - find(screen, PLAYER)
        wanted = {"w": down < 0, "s": down > 0, "a": right < 0, "d": right > 0}
        game.hold([key for key in wanted if wanted[key]], seconds=0.05)


def find(screen, colour):
    """The row and column of the first pixel of a colour."""
    return np.argwhere((screen == colour).all(axis=2))[0]
