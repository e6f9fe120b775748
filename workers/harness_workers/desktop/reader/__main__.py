"""Answers each line of JSON with lines of its own, the last of which has `done`.

Each line is flushed at once, so the worker has a partial answer even if this process hangs.
"""

import json
import sys
from collections.abc import Iterator
from time import monotonic
from typing import Any

import pyatspi
from gi.repository import GLib

from . import actions, nodes, walk

PROBE_MS = 500
BATCH_SECONDS = 0.02

Answer = Iterator[dict[str, Any]]
_known: dict[str, nodes.Node] = {}


def frames(slow: list[str]) -> Answer:
    """The top-level elements of each program. Programs that hung before are asked last."""
    pyatspi.setTimeout(PROBE_MS, 0)
    programs = [each for each in pyatspi.Registry.getDesktop(0) if each is not None]
    for program in sorted(programs, key=lambda each: each.app.bus_name in slow):
        yield {"asking": program.app.bus_name}
        try:
            # libatspi signals a time-out by a count of -1, or by leaving a child out.
            missing = count = program.childCount
            for frame in walk.children(program, count):
                if described := nodes.describe_frame(frame):
                    _known[key := nodes.key_of(frame)] = frame
                    missing -= 1
                    yield {"frame": described | {"key": key}}
            if missing:
                yield {"silent": True}
        except GLib.Error:
            yield {"silent": True}


def elements(
    frames: list[str], popups: dict[str, list[list[int]]], seconds: float, **wanted: Any
) -> Answer:
    pyatspi.setTimeout(int(seconds * 1000), 0)
    search = walk.ElementSearch(deadline=monotonic() + seconds, **wanted)
    batch, due = [], monotonic() + BATCH_SECONDS
    for frame in frames:
        for node, element in search.through(_known[frame], popups.get(frame, [])):
            _known[element["key"]] = node
            batch.append(element | {"frame": frame})
            if monotonic() > due:
                yield {"elements": batch}
                batch, due = [], monotonic() + BATCH_SECONDS
    yield {"elements": batch, "cut": search.cut}


def act(
    key: str, action: str, value: str | None, screen: list[int] | None, seconds: float
) -> Answer:
    """Performs an action. With `screen` it is a dry run, which says where to click."""
    pyatspi.setTimeout(int(seconds * 1000), 0)
    try:
        plan = actions.prepare(_known.get(key), key, action, value)
        if screen:
            yield {"method": plan.method}
            if plan.clicked:
                yield actions.target(plan.node, screen)
        elif not plan.perform(plan.node):
            raise actions.ActionRefused("was not changed: its program declined")
    except actions.ActionRefused as refusal:
        yield {"refusal": str(refusal)}
    except GLib.Error:
        yield {"refusal": "is gone, or its program does not answer"}


def main() -> None:
    pyatspi.Registry.getDesktop(0)  # without a bus this ends the process
    print("{}", flush=True)
    calls: dict[str, Any] = {"frames": frames, "elements": elements, "act": act}
    for line in sys.stdin:
        # Handle pending AT-SPI events, such as that an element is gone.
        while GLib.MainContext.default().iteration(False):
            pass
        request = json.loads(line)
        for part in calls[request.pop("call")](**request):
            print(json.dumps(part), flush=True)
        print('{"done": true}', flush=True)


main()
