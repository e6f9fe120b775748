"""Runs contenders through the same frames, taking turns, and tabulates what they used."""

import contextlib
import json
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import mean

from benchmarks import children, scenes
from benchmarks.contenders import CONTENDERS
from benchmarks.report import Table, duration, size, with_spread
from harness_rpc.latency.sampling import Timing, in_rounds

Drivers = dict[str, subprocess.Popen]


@dataclass
class Result:
    """All for one step, so a batch's time is divided among its commands."""

    timing: Timing = field(default_factory=Timing)
    cpu_seconds: list[float] = field(default_factory=list)  # by round
    tcp_bytes: list[float] = field(default_factory=list)


# By scene, then by contender.
Results = dict[str, dict[str, Result]]


@contextlib.contextmanager
def started(names: Sequence[str], megabits: float = 0) -> Iterator[Drivers]:
    """A client process for each contender; behind a relay if `megabits` is set."""
    if not names:
        sys.exit(f"no contender of this suite was picked; there are {', '.join(CONTENDERS)}")
    with contextlib.ExitStack() as stack:
        drivers = {name: stack.enter_context(_driver(name, megabits)) for name in names}
        for driver in drivers.values():
            children.read_line(driver)
        yield drivers


def race(
    drivers: Drivers, names: Iterable[str], scene: str, rounds: int, calls: int, pause: float = 0
) -> dict[str, Result]:
    """All start at the scene's first frame and make as many calls, so all get the same frames."""
    scenes.load(scene)  # Or the first capture would run inside a worker's reset.
    results = {name: Result() for name in names if name in drivers}

    def one_round(name: str) -> list[float]:
        reply = _ask(drivers[name], calls=calls, pause=pause)
        steps = CONTENDERS[name].steps_per_call
        results[name].cpu_seconds.append(reply["cpu"] / calls / steps)
        results[name].tcp_bytes.append(reply["bytes"] / calls / steps)
        return [sample / steps for sample in reply["samples"]]

    for name in results:
        _ask(drivers[name], scene=scene)
    for name, timing in in_rounds({n: partial(one_round, n) for n in results}, rounds).items():
        results[name].timing = timing
    return results


def _driver(name: str, megabits: float) -> contextlib.AbstractContextManager[subprocess.Popen]:
    contender, module = CONTENDERS[name], f"{__package__}.driver"
    return children.child(module, name, megabits, python=contender.python, **contender.variables)


def _ask(driver: subprocess.Popen, **request: object) -> dict:
    print(json.dumps(request), file=driver.stdin, flush=True)
    return json.loads(children.read_line(driver))


def medians(results: Results, name: str) -> list[str]:
    """A contender's row, with a cell for each scene."""
    cells = (with_spread(each[name].timing) if name in each else "" for each in results.values())
    return [CONTENDERS[name].title, *cells]


def all_medians(results: Results, caption: str) -> Table:
    names = [name for name in CONTENDERS if any(name in cells for cells in results.values())]
    return Table(by_scene(results), [medians(results, name) for name in names], caption)


def by_scene(results: Results) -> list[str]:
    return ["", *(scenes.TITLES[scene] for scene in results)]


def details(results: Results, caption: str) -> Table:
    rows = [
        [
            scene,
            f"`{name}`",
            with_spread(result.timing),
            duration(result.timing.p99),
            duration(mean(result.cpu_seconds)),
            size(mean(result.tcp_bytes)) if any(result.tcp_bytes) else "",
            f"{len(result.timing.samples):,}",
        ]
        for scene, cells in results.items()
        for name, result in cells.items()
    ]
    columns = ["Scene", "Contender", "p50", "p99", "CPU", "TCP bytes", "Samples"]
    return Table(columns, rows, caption)
