"""Gymnasium's spaces as the plain data of a profile, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from harness_rpc.errors import ConfigError
from harness_rpc.frames import MAX_PIXELS, MAX_SIDE

# From about this many numbers on, an array's bytes travel faster as a picture than as JSON.
_LARGE_ARRAY = 32


def describe_space(space: Space[Any]) -> dict[str, Any]:
    """A space that we don't know gives only its type's name."""
    match space:
        case spaces.Box():
            bounds = {"low": _bound(space.low), "high": _bound(space.high)}
            return {"type": "Box", "shape": space.shape, "dtype": str(space.dtype), **bounds}
        case spaces.Discrete():
            described = {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
            return described | ({} if space.dtype == np.int64 else {"dtype": str(space.dtype)})
        case spaces.MultiBinary():
            return {"type": "MultiBinary", "n": np.asarray(space.n).tolist()}
        case spaces.MultiDiscrete():
            counts = {"nvec": space.nvec.tolist(), "start": space.start.tolist()}
            return {"type": "MultiDiscrete", "dtype": str(space.dtype), **counts}
        case spaces.Text():
            lengths = {"min_length": space.min_length, "max_length": space.max_length}
            return {"type": "Text", "charset": space.characters, **lengths}
        case spaces.Tuple():
            return {"type": "Tuple", "parts": list(map(describe_space, space.spaces))}
        case spaces.Dict():
            return {"type": "Dict", "parts": {k: describe_space(s) for k, s in space.items()}}
    return {"type": type(space).__name__}


def build_space(description: Mapping[str, Any]) -> Space[Any]:
    given = dict(description)
    match given.pop("type"):
        case "Box":
            shape, dtype = given["shape"], given["dtype"]
            low, high = (np.full(shape, np.array(given[end], dtype)) for end in ("low", "high"))
            return spaces.Box(low, high, shape, dtype)
        case "Discrete":
            return spaces.Discrete(**given)
        case "MultiBinary":
            return spaces.MultiBinary(**given)
        case "MultiDiscrete":
            return spaces.MultiDiscrete(**given)
        case "Text":
            return spaces.Text(**given)
        case "Tuple":
            return spaces.Tuple(list(map(build_space, given["parts"])))
        case "Dict":
            return spaces.Dict([(key, build_space(part)) for key, part in given["parts"].items()])
        case other:
            raise ConfigError(f"the worker has a space of the type {other}, which can't be rebuilt")


def element(space: Space[Any], plain: Any) -> Any:
    """The element of `space` that became `plain` in JSON."""
    if isinstance(space, spaces.Dict):
        return {key: element(part, plain[key]) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(element, space.spaces, plain))
    if isinstance(space, spaces.Discrete | spaces.Text):
        return plain
    return np.array(plain, space.dtype)


def is_picture(space: Space[Any]) -> bool:
    if not isinstance(space, spaces.Box) or space.dtype != np.uint8:
        return False
    return len(space.shape) >= 2 and space.shape[2:] in ((), (3,)) and max(space.shape) <= MAX_SIDE


def cameras_for(space: Space[Any], raw: bool) -> dict[str, spaces.Box]:
    """The parts of an observation that travel as pictures. With `raw`, large arrays do as well."""
    parts = space.spaces if isinstance(space, spaces.Dict) else {"screen": space}
    return {
        key: part
        for key, part in parts.items()
        if isinstance(part, spaces.Box) and (is_picture(part) or (raw and _is_large(part)))
    }


def _is_large(space: spaces.Box) -> bool:
    return space.low.size >= _LARGE_ARRAY and space.low.nbytes <= MAX_PIXELS


def _bound(values: np.ndarray) -> Any:
    """One number where all are the same. JSON has no infinity, so that is text."""
    if len(distinct := np.unique(values)) == 1:
        values = distinct.reshape(())
    return np.where(np.isinf(values), values.astype(str), values.astype(object)).tolist()
