"""Runs contenders through the same scenes, taking turns, and tabulates what they used."""

import contextlib
import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchmarks import children, scenes
from benchmarks.contenders import CONTENDERS
from benchmarks.report import Table, duration, size
from benchmarks.sampling import ROUNDS, Timing, turns


@dataclass
class Result(Timing):
    """All per step, so a batch's time is divided among its commands."""

    cpu_seconds: float = 0
    tcp_bytes: float = 0


# By scene, then by contender.
Results = dict[str, dict[str, Result]]


def race(
    names: Sequence[str], scene_names: Sequence[str], seconds: float, megabits: float = 0
) -> Results:
    """Samples each contender for `seconds` on each scene; through a relay if `megabits` is set."""
    if not names:
        sys.exit(f"no contender of this suite was picked; there are {', '.join(CONTENDERS)}")
    for scene in scene_names:
        scenes.load(scene)
    with contextlib.ExitStack() as stack:
        drivers = {name: stack.enter_context(_driver(name, megabits)) for name in names}
        for driver in drivers.values():
            children.read_line(driver)
        return {scene: _race_scene(drivers, scene, seconds) for scene in scene_names}


def _driver(name: str, megabits: float) -> contextlib.AbstractContextManager[subprocess.Popen]:
    contender, module = CONTENDERS[name], f"{__package__}.driver"
    return children.child(module, name, megabits, python=contender.python, **contender.variables)


def _race_scene(
    drivers: dict[str, subprocess.Popen], scene: str, seconds: float
) -> dict[str, Result]:
    # A batch returns one image for all its steps, so with images it would do less work.
    blocks = {
        name: [] for name in drivers if scene == "none" or CONTENDERS[name].steps_per_call == 1
    }
    for name in blocks:
        _ask(drivers[name], scene=scene)
    for name in turns(blocks):
        blocks[name].append(_ask(drivers[name], seconds=seconds / ROUNDS))
    return {name: _per_step(blocks[name], CONTENDERS[name].steps_per_call) for name in blocks}


def _ask(driver: subprocess.Popen, **request: object) -> dict:
    print(json.dumps(request), file=driver.stdin, flush=True)
    return json.loads(children.read_line(driver))


def _per_step(blocks: list[dict], steps_per_call: int) -> Result:
    samples = [sample / steps_per_call for block in blocks for sample in block["samples"]]
    steps = len(samples) * steps_per_call
    cpu, tcp_bytes = (sum(block[key] for block in blocks) for key in ("cpu", "bytes"))
    return Result(samples, cpu / steps, tcp_bytes / steps)


def medians(results: Results, caption: str) -> Table:
    names = [name for name in CONTENDERS if any(name in cells for cells in results.values())]
    rows = [
        [CONTENDERS[name].title]
        + [duration(cells[name].p50) if name in cells else "" for cells in results.values()]
        for name in names
    ]
    return Table(["Contender", *results], rows, caption)


def details(results: Results, summary: str) -> Iterator[Table | str]:
    """Every figure, folded away on the page."""
    rows = [
        [
            scene,
            f"`{name}`",
            duration(result.p50),
            duration(result.p99),
            duration(result.cpu_seconds),
            size(result.tcp_bytes) if result.tcp_bytes else "",
            f"{len(result.samples):,}",
        ]
        for scene, cells in results.items()
        for name, result in cells.items()
    ]
    yield f"<details><summary>{summary}</summary>"
    yield Table(["Scene", "Contender", "p50", "p99", "CPU", "TCP bytes", "Samples"], rows)
    yield "</details>"
