"""The baseline for `elements`: asks every node of Chromium's page, and writes ~/walk.json.

It runs on the desktop, under the system's Python.
"""

import json
import time
from pathlib import Path

import pyatspi


def walk(node):
    states = node.getState()
    rect = node.get_extents(pyatspi.DESKTOP_COORDS)
    yield {
        "role": node.getRoleName(),
        "name": node.name,
        "rect": [rect.x, rect.y, rect.width, rect.height],
        "showing": states.contains(pyatspi.STATE_SHOWING),
    }
    for index in range(node.childCount):
        if (child := node.getChildAtIndex(index)) is not None:
            yield from walk(child)


start = time.perf_counter()
frames = [frame for program in pyatspi.Registry.getDesktop(0) for frame in program]
nodes = [each for frame in frames for each in walk(frame)]
result = {"seconds": time.perf_counter() - start, "nodes": nodes}
Path("walk.part").write_text(json.dumps(result))
Path("walk.part").rename("walk.json")
