from typing import Any

from numpy.typing import NDArray

def survey(
    source: NDArray[Any], previous: NDArray[Any] | None, max_failures: int
) -> tuple[list[tuple[int, int]], float]: ...
