"""The tokens and the cost that an agent's trajectory states, in Harbor's format ATIF."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

_NAMES = {
    "prompt_tokens": "input_tokens",
    "completion_tokens": "output_tokens",
    "cached_tokens": "cache_read_tokens",
    "cost_usd": "cost_usd",
}
_MAX_FIGURE = 1e15


class _Step(msgspec.Struct):
    metrics: dict[str, Any] | None = None


class _Trajectory(msgspec.Struct):
    steps: list[_Step] = []
    final_metrics: dict[str, Any] | None = None


def usage_of(file: Path) -> dict[str, float]:
    """Its totals, or else the sums of its steps. Empty for a file in any other format."""
    usage: dict[str, float] = {}
    with suppress(OSError, ValueError, RecursionError):
        trajectory = msgspec.json.decode(file.read_text("utf-8-sig"), type=_Trajectory)
        for name, ours in _NAMES.items():
            total = (trajectory.final_metrics or {}).get(f"total_{name}")
            parts = [(step.metrics or {}).get(name) for step in trajectory.steps]
            for figure in parts if total is None else [total]:
                if isinstance(figure, int | float) and 0 <= figure < _MAX_FIGURE:
                    usage[ours] = usage.get(ours, 0) + figure
    return usage
