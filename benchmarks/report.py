"""Result tables in Markdown, and their place in docs/performance.md."""

import math
import os
import platform
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


@dataclass
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""

    def __str__(self) -> str:
        """Markdown, padded so that it reads well in a terminal too. No rows give no text."""
        if not self.rows:
            return ""
        cells = [[str(c).replace("|", r"\|") for c in row] for row in [self.columns, *self.rows]]
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells]
        return "\n".join([self.caption, "", *lines]).lstrip("\n")


@dataclass(frozen=True)
class Target:
    """A ratio from one run, and the bounds within which it should lie."""

    what: str
    against: str
    ratio: float
    at_least: float = 0
    at_most: float = math.inf

    @property
    def met(self) -> bool:
        return self.at_least <= self.ratio <= self.at_most


def targets(results: Iterable[Target], caption: str = "") -> Table:
    rows = [
        [
            result.what,
            result.against,
            f"{figure(result.ratio)}×",
            f"≥ {result.at_least:g}×" if result.at_least else f"≤ {result.at_most:g}×",
            verdict(result.met),
        ]
        for result in results
    ]
    return Table(["What", "Against", "Ratio", "Target", "Result"], rows, caption)


def tables_then_targets(parts: Iterable[tuple[Table, Target]]) -> Iterator[Table]:
    """Each part's table as soon as it is measured, and at the end all their targets."""
    results = []
    for table, target in parts:
        results.append(target)
        yield table
    yield targets(results)


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def figure(value: float) -> str:
    """Three digits, or all those before the point."""
    return f"{value:,.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f}"


def duration(seconds: float) -> str:
    return _with_unit(seconds * 1e6, ("µs", "ms", "s"))


def size(count: float) -> str:
    """A count of bytes."""
    return f"{count:.0f} B" if count < 999.5 else _with_unit(count / 1e3, ("kB", "MB", "GB"))


def _with_unit(value: float, units: Sequence[str]) -> str:
    if value >= 999.5 and len(units) > 1:
        return _with_unit(value / 1000, units[1:])
    return f"{figure(value)} {units[0]}"


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{cores} cores of {model[1] if model else platform.machine()}, {memory:.0f} GiB, "
        f"{platform.freedesktop_os_release()['PRETTY_NAME']}, Python {platform.python_version()}"
    )


def with_section(page: str, suite: str, text: str) -> str:
    """The page with the suite's marked section replaced, or added at the end if it is new."""
    begin, end = f"<!-- begin {suite} -->", f"<!-- end {suite} -->"
    section = f"{begin}\n{text}\n{end}"
    if begin not in page:
        return f"{page.rstrip()}\n\n{section}\n"
    return page[: page.index(begin)] + section + page[page.index(end) + len(end) :]
