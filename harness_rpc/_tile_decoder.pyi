from collections.abc import Sequence

def decode_stripe(
    layout: bytes,
    residuals: bytes,
    base: object | None,
    new: object,
    moves: Sequence[tuple[int, int]],
    top: int,
    bottom: int,
) -> None: ...
