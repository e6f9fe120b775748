"""Figures as text, with three digits and the unit that suits them."""

from collections.abc import Sequence

from harness_rpc.latency.sampling import Timing


def figure(value: float) -> str:
    """Three digits, or all those before the point."""
    return f"{value:,.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f}"


def duration(seconds: float) -> str:
    return _with_unit(seconds * 1e6, ("µs", "ms", "s"))


def size(count: float) -> str:
    """A count of bytes."""
    return f"{count:.0f} B" if count < 999.5 else _with_unit(count / 1e3, ("kB", "MB", "GB"))


def with_spread(timing: Timing) -> str:
    """The median of the rounds and, if there were several, how far they lay apart."""
    spread = f" ±{timing.spread:.0%}" if len(timing.rounds) > 1 else ""
    return duration(timing.p50) + spread


def _with_unit(value: float, units: Sequence[str]) -> str:
    if value >= 999.5 and len(units) > 1:
        return _with_unit(value / 1000, units[1:])
    return f"{figure(value)} {units[0]}"
