"""An element of a space as a worker's images and state, and back."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from harness_rpc.frames import MAX_PIXELS, MAX_SIDE

# From about this many numbers on, an array's bytes travel faster as an image than as JSON.
_LARGE_ARRAY = 64

KeyPath = tuple[Any, ...]  # the keys and indices that lead to a part


class ObservationPacker:
    """Splits an observation into a worker's images and state, and joins them again.

    An image, alone or directly in a Dict, becomes a camera. With `raw`, so does any large array.
    """

    def __init__(self, space: Space[Any], raw: bool) -> None:
        self._space = space
        self._cameras: dict[KeyPath, tuple[str, spaces.Box, bool]] = {}
        for index, (path, box) in enumerate(_boxes(space, ())):
            on_top = not path or (len(path) == 1 and isinstance(space, spaces.Dict))
            if on_top and _is_image(box):
                self._cameras[path] = str(path[0]) if path else "screen", box, True
            elif raw and box.low.size >= _LARGE_ARRAY and box.low.nbytes <= MAX_PIXELS:
                self._cameras[path] = f"array {index}", box, False
        self._camera_parents = {path[:end] for path in self._cameras for end in range(len(path))}
        self.cameras = [name for name, _, _ in self._cameras.values()]
        self.has_state = () not in self._cameras

    def images(self, element: Any) -> dict[str, Any]:
        images = {}
        for path, (name, box, is_image) in self._cameras.items():
            part = element
            for key in path:
                part = part[key]
            images[name] = part if is_image else _bytes_as_image(part, box)
        return images

    def state(self, element: Any, path: KeyPath = ()) -> Any:
        """The parts of the observation that no camera carries."""
        if path not in self._camera_parents:
            return None if path in self._cameras else element
        if not isinstance(element, Mapping):
            return [self.state(part, (*path, index)) for index, part in enumerate(element)]
        kept = (key for key in element if (*path, key) not in self._cameras)
        return {key: self.state(element[key], (*path, key)) for key in kept}

    def element(self, view: Any) -> Any:
        """The arrays that came as images are the view's own, so read-only."""
        plain = view.state["observation"] if self.has_state else None
        return self._join(self._space, (), view.images, plain)

    def _join(self, space: Space[Any], path: KeyPath, images: Mapping[str, Any], plain: Any) -> Any:
        if camera := self._cameras.get(path):
            name, box, is_image = camera
            return images[name] if is_image else np.ndarray(box.shape, box.dtype, images[name])
        space_type = type(space)  # faster than isinstance; `build_space` makes no subclasses
        if space_type is spaces.Dict or space_type is spaces.Tuple:
            parts = {
                key: self._join(part, (*path, key), images, _at(plain, key))
                for key, part in _parts(space)
            }
            return parts if space_type is spaces.Dict else tuple(parts.values())
        return (
            plain if space_type in (spaces.Discrete, spaces.Text) else np.array(plain, space.dtype)
        )


def _at(plain: Any, key: Any) -> Any:
    return plain.get(key) if isinstance(plain, dict) else plain[key]


def _parts(space: Space[Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return space.spaces.items()
    return enumerate(space.spaces) if isinstance(space, spaces.Tuple) else ()


def _boxes(space: Space[Any], path: KeyPath) -> Iterator[tuple[KeyPath, spaces.Box]]:
    if isinstance(space, spaces.Box):
        yield path, space
    for key, part in _parts(space):
        yield from _boxes(part, (*path, key))


def _is_image(box: spaces.Box) -> bool:
    shaped = len(box.shape) >= 2 and box.shape[2:] in ((), (3,))
    return shaped and box.dtype == np.uint8 and max(box.shape) <= MAX_SIDE


def _bytes_as_image(array: Any, box: spaces.Box) -> Any:
    """A grey image whose pixels begin with the array's bytes."""
    flat = np.ascontiguousarray(array, box.dtype).reshape(box.low.size).view(np.uint8)
    rows = math.ceil(flat.size / MAX_SIDE)
    if spare := -flat.size % rows:
        flat = np.concatenate([flat, np.zeros(spare, np.uint8)])
    return flat.reshape(rows, -1)
