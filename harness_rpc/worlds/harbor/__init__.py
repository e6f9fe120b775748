"""The `harbor` world: a task in Harbor's format, played in its own image."""

from harness_rpc.worlds.harbor.world import HarborConfig, HarborWorld

__all__ = ["HarborConfig", "HarborWorld"]
