"""The kind `browser`: pointer, keys, tabs and elements, within the allowed origins."""

from harness_rpc.kinds.base import Kind

BROWSER = Kind("browser", __name__, live=True, pointer=True, web=True)
