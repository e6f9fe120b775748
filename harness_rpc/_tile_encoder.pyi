from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

def encode_stripe(
    source: NDArray[Any],
    base: object | None,
    new: object,
    moves: Sequence[tuple[int, int]],
    top: int,
    bottom: int,
    scratch: tuple[NDArray[Any], NDArray[Any]],
) -> tuple[bytes, bytes]: ...
