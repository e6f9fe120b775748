"""What was seen in an episode, and where two such traces part."""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from harness_rpc.client import Env, View
from harness_rpc.wire.leaves import leaves, unequal

_BAND_ROWS = 8


class Picture(NamedTuple):
    shape: tuple[int, ...]
    bands: list[int]  # A checksum for each few rows: enough to say where two images differ.


class Moment(NamedTuple):
    step: int
    values: dict[str, Any]  # By path, such as "state.enemies[0].x".
    pictures: dict[str, Picture]


def play(env: Env, commands: Sequence[Any], fallback: Any) -> list[Moment]:
    """The moment before the commands and one after each. `fallback` replaces a rejected one."""
    trace = [_moment(env.observe(), instruction=env.instruction)]
    for command in commands:
        if env.ended:
            break
        result = env.tick(command, observe=True)
        if not result.executed:
            result = env.tick(fallback, observe=True)
        trace.append(_moment(result, reward=result.reward))
    return trace


def _moment(view: View, **more: object) -> Moment:
    pictures = {}
    for camera, image in view.images.items():
        pixels = np.ascontiguousarray(image)
        bands = range(0, len(pixels), _BAND_ROWS)
        pictures[camera] = Picture(
            pixels.shape, [zlib.crc32(pixels[row : row + _BAND_ROWS].data) for row in bands]
        )
    return Moment(view.step, dict(leaves(view.state, "state")) | more, pictures)


def value_difference(first: Sequence[Moment], second: Sequence[Moment]) -> str | None:
    # Where one trace is shorter, `state.ended` or the outcome differs before its end.
    for one, other in zip(first, second, strict=False):
        for path, was, now in unequal(one.values, other.values):
            return f"at step {one.step} {path} was {was}, then {now}"
    return None


def picture_difference(first: Sequence[Moment], second: Sequence[Moment]) -> str | None:
    for one, other in zip(first, second, strict=False):
        for camera in one.pictures | other.pictures:
            was, now = one.pictures.get(camera), other.pictures.get(camera)
            if was is None or now is None or was.shape != now.shape:
                return f"at step {one.step} the image {camera!r} is missing or of another size"
            if len(bands := np.flatnonzero(np.not_equal(was.bands, now.bands))):
                top, bottom = bands[0] * _BAND_ROWS, min((bands[-1] + 1) * _BAND_ROWS, was.shape[0])
                return f"at step {one.step} the image {camera!r} differs in rows {top}-{bottom - 1}"
    return None
