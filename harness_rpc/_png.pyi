from typing import Any

from numpy.typing import NDArray

def filter_rows(source: NDArray[Any], top: int, bottom: int, up: bool) -> bytes: ...
