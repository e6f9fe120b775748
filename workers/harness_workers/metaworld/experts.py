"""Meta-World's scripted experts, as one policy for all tasks."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

from metaworld.policies import ENV_POLICY_MAP


def load() -> Callable[[Mapping[str, Any]], list[Any]]:
    # The experts ask for more than the bounds allow, and warn of it.
    warnings.filterwarnings("ignore", "Constant", module="metaworld")
    experts = {task: expert() for task, expert in ENV_POLICY_MAP.items()}

    def act(batch: Mapping[str, Any]) -> list[Any]:
        pairs = zip(batch["task"], batch["observation"], strict=True)
        return [experts[task].get_action(observation) for task, observation in pairs]

    return act
