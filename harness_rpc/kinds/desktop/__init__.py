"""The kind `desktop`: pointer, keys, windows and elements, and programs to launch."""

from harness_rpc.kinds.base import Kind

DESKTOP = Kind("desktop", __name__, live=True, pointer=True)
