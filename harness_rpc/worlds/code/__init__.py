"""The `code` world: clone a repository, run a coder on it, keep its patch and test that."""

from harness_rpc.worlds.code.config import CodeConfig
from harness_rpc.worlds.code.world import CodeWorld

__all__ = ["CodeConfig", "CodeWorld"]
