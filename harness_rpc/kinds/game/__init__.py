"""The kind `game`: keys and buttons held for one control period, under three fairness caps."""

from harness_rpc.kinds.base import Kind

GAME = Kind("game", __name__, gymnasium=True)
