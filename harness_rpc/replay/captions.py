"""A caption for a caller that does not pass the kind."""  # ALIAS

from collections.abc import Mapping
from typing import Any

from harness_rpc.kinds import KINDS


def caption(command: Any, target: Mapping[str, Any] | None = None) -> str:  # ALIAS
    by_keys = isinstance(command, Mapping) and ("desktop" if "type" in command else "game")
    return KINDS[by_keys or "robot"].caption(command, target)
