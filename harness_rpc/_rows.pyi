from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

class StepWriter:
    """Holds the rewards and both flags of some rows."""

    def __init__(
        self, rewards: np.ndarray, terminated: np.ndarray, truncated: np.ndarray
    ) -> None: ...
    def write(self, steps: list[Any]) -> tuple[list[Any], list[Any], list[int]]:
        """Gives the steps' observations and infos, and the indices of those that end an episode."""

def copy_rows(parts: list[Any], column: np.ndarray) -> bool:
    """Copies an array into each row. Gives False at one whose dtype, shape or order is another."""

def group_infos(
    infos: Iterable[Mapping[Any, Any]], first_row: int, form_of: Callable[[Any], Any]
) -> dict[Any, tuple[list[int], list[tuple[Any, ...]]]]:
    """Gives the rows and the values of the infos that are not empty, by `form_of(info)`."""
