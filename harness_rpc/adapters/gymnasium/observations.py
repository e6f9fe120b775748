"""A worker's images and state as Gymnasium's observations."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from harness_rpc.adapters.gymnasium.packing import ObservationPacker
from harness_rpc.adapters.gymnasium.spaces import build_space
from harness_rpc.client import View
from harness_rpc.errors import ConfigError
from harness_rpc.suggestions import suggest

Read = Callable[[View], Any]


class Observations(NamedTuple):
    space: Space[Any]
    read: Read
    """Its images are the view's own, so read-only."""
    cameras: list[str]
    """Those that `read` needs."""


def declared_observations(profile: Mapping[str, Any], raw: bool) -> Observations:
    """Those of a worker that names its own space, as the bench `gym` does."""
    space = build_space(profile["observation_space"])
    packer = ObservationPacker(space, raw)
    return Observations(space, packer.element, packer.cameras)


def inferred_observations(view: View, state: Sequence[str]) -> Observations:
    """The images in `view` and these keys of its state: a Dict of them, or the only one."""
    parts: dict[str, tuple[Space[Any], Read]] = {}
    for camera, image in view.images.items():
        top = 255 if image.dtype == np.uint8 else np.inf
        parts[camera] = spaces.Box(0, top, image.shape, image.dtype), _image_reader(camera)
    for key in state:
        if key not in view.state:
            raise ConfigError(f"the worker's state has no {key!r}; {suggest(key, view.state)}")
        if key in parts:
            raise ConfigError(f"{key!r} is both a camera and a key of the state; choose one")
        try:
            shape = np.array(view.state[key], np.float64, ndmin=1).shape
        except (TypeError, ValueError):
            raise ConfigError(f"the state's {key!r} is not a number or a list of them") from None
        parts[key] = spaces.Box(-np.inf, np.inf, shape, np.float64), _state_reader(key)
    if not parts:
        raise ConfigError("there is nothing to observe: name some cameras, or keys of the state")
    if len(parts) == 1:
        return Observations(*next(iter(parts.values())), list(view.images))
    return Observations(
        spaces.Dict({key: space for key, (space, _) in parts.items()}),
        lambda view: {key: read(view) for key, (_, read) in parts.items()},
        list(view.images),
    )


def _image_reader(camera: str) -> Read:
    return lambda view: view.images[camera]


def _state_reader(key: str) -> Read:
    return lambda view: np.array(view.state[key], np.float64, ndmin=1)
