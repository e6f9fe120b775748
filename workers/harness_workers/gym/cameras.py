"""Which parts of an observation an agent gets as images."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

_MAX_SIDE = 16384


def camera_keys(space: Space[Any]) -> dict[str, Any]:
    """By camera: its key in a Dict, or None where the whole observation is one image."""
    if isinstance(space, spaces.Dict):
        return {str(key): key for key, part in space.items() if _is_image(part)}
    return {"screen": None} if _is_image(space) else {}


def _is_image(space: Space[Any]) -> bool:
    if not isinstance(space, spaces.Box) or space.dtype != np.uint8:
        return False
    return len(space.shape) >= 2 and space.shape[2:] in ((), (3,)) and max(space.shape) <= _MAX_SIDE
