"""A desktop's calls."""

from harness_rpc.kinds.screen.calls import ELEMENTS, WINDOWS

CALLS = (WINDOWS, ELEMENTS)
