"""Reads an `embodiment.toml`, for a worker that wants its own table of it."""

from harness_rpc.kinds.embodiment_file import Embodiment, load_embodiment

__all__ = ["Embodiment", "load_embodiment"]
