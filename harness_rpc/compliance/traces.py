"""Traces of episodes, and the first difference between two of them."""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from harness_rpc.client import Env, View
from harness_rpc.wire.diff import differences, flatten

_BAND_ROWS = 8


class ImageChecksums(NamedTuple):
    shape: tuple[int, ...]
    bands: list[int]  # A checksum for each few rows: enough to say where two images differ.


class TraceStep(NamedTuple):
    """What the agent could see at one step."""

    step: int
    values: dict[str, Any]  # By path, such as "state.enemies[0].x".
    images: dict[str, ImageChecksums]


def play(env: Env, commands: Sequence[Any], fallback: Any) -> list[TraceStep]:
    """Traces the start and each command's result. `fallback` replaces a rejected command."""
    trace = [_trace_step(env.observe(), instruction=env.instruction)]
    for command in commands:
        if env.ended:
            break
        result = env.tick(command, observe=True)
        if not result.executed:
            result = env.tick(fallback, observe=True)
        trace.append(_trace_step(result, reward=result.reward))
    return trace


def _trace_step(view: View, **more: object) -> TraceStep:
    images = {}
    for camera, image in view.images.items():
        pixels = np.ascontiguousarray(image)
        bands = range(0, len(pixels), _BAND_ROWS)
        images[camera] = ImageChecksums(
            pixels.shape, [zlib.crc32(pixels[row : row + _BAND_ROWS].data) for row in bands]
        )
    return TraceStep(view.step, dict(flatten(view.state, "state")) | more, images)


def value_difference(first: Sequence[TraceStep], second: Sequence[TraceStep]) -> str | None:
    # Where one trace is shorter, `state.ended` or the outcome differs before its end.
    for one, other in zip(first, second, strict=False):
        for path, was, now in differences(one.values, other.values):
            return f"at step {one.step} {path} was {was}, then {now}"
    return None


def image_difference(first: Sequence[TraceStep], second: Sequence[TraceStep]) -> str | None:
    for one, other in zip(first, second, strict=False):
        for camera in one.images | other.images:
            was, now = one.images.get(camera), other.images.get(camera)
            if was is None or now is None or was.shape != now.shape:
                return f"at step {one.step} the image {camera!r} is missing or of another size"
            if len(bands := np.flatnonzero(np.not_equal(was.bands, now.bands))):
                top, bottom = bands[0] * _BAND_ROWS, min((bands[-1] + 1) * _BAND_ROWS, was.shape[0])
                return f"at step {one.step} the image {camera!r} differs in rows {top}-{bottom - 1}"
    return None
