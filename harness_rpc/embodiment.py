"""Reading an `embodiment.toml`, and the types of its keys, for workers."""

from importlib import import_module

__getattr__ = import_module("harness_rpc.kinds").__getattr__  # ALIAS
Camera = __getattr__("CameraSpec")  # ALIAS
