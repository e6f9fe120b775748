"""Result tables in Markdown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from harness_rpc.latency.sampling import Timing
from harness_rpc.latency.units import duration, figure, size, with_spread

__all__ = ["Comparison", "Table", "compared", "duration", "figure", "ratio", "size", "with_spread"]

COMPARISON_COLUMNS = ("What", "Ours", "Against", "Theirs", "Theirs over ours")


def ratio(above: Timing, below: Timing) -> str:
    """Of the medians, with the spread of the ratios within each round."""
    text = f"{figure(above.p50 / below.p50)}×"
    each = [a / b for a, b in zip(above.rounds, below.rounds, strict=False)]
    return f"{text} ±{Timing(round_medians=each).spread:.0%}" if len(each) > 1 else text


@dataclass(frozen=True)
class Comparison:
    """The same work, done by us and otherwise.

    docs/performance.md shows each `headline`, and each other one that we lose, unless the other
    side is a `floor`: one that does only a part of the work, such as the simulator alone.
    """

    what: str
    ours: Timing
    against: str
    theirs: Timing
    headline: bool = False
    floor: bool = False

    @property
    def lost(self) -> bool:
        return self.theirs.p50 < self.ours.p50

    @property
    def row(self) -> list[str]:
        times = with_spread(self.ours), self.against, with_spread(self.theirs)
        return [self.what, *times, ratio(self.theirs, self.ours)]


@dataclass
class Table:
    """With a `section`, the table also replaces that marked section of the docs."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    section: str = ""
    comparisons: Sequence[Comparison] = ()

    def __str__(self) -> str:
        """Markdown, padded so that it reads well in a terminal too. No rows give no text."""
        if not self.rows:
            return ""
        cells = [[str(c).replace("|", r"\|") for c in row] for row in [self.columns, *self.rows]]
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells]
        return "\n".join([self.caption, "", *lines]).lstrip("\n")


def compared(comparisons: Iterable[Comparison], caption: str = "") -> Table:
    comparisons = list(comparisons)
    rows = [each.row for each in comparisons]
    return Table(COMPARISON_COLUMNS, rows, caption, comparisons=comparisons)
