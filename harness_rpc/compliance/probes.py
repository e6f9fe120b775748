"""The probes of a profile's kind."""  # ALIAS

from collections.abc import Mapping
from typing import Any

from harness_rpc.kinds import KINDS


def idle_command(profile: Mapping[str, Any], state: Mapping[str, Any]) -> Any:  # ALIAS
    return KINDS[profile["kind"]].idle_command(profile, state)


def probe_commands(profile: Mapping[str, Any], state: Mapping[str, Any], n: int) -> Any:  # ALIAS
    return KINDS[profile["kind"]].probe_commands(profile, state, n)
