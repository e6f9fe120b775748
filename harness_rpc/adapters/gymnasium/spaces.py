"""Gymnasium's spaces as the plain data of a profile, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from harness_rpc.errors import ConfigError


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


def _bound(values: np.ndarray) -> Any:
    """One number where all are the same. JSON has no infinity, so that is text."""
    if len(distinct := np.unique(values)) == 1:
        values = distinct.reshape(())
    return np.where(np.isinf(values), values.astype(str), values.astype(object)).tolist()
