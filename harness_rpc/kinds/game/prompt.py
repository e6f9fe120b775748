"""What a model is told about a game."""

import json
from collections.abc import Iterator

from harness_rpc.kinds.base import ProfileDict
from harness_rpc.kinds.describing import pace_sentence
from harness_rpc.kinds.game.profile import control_names


def prompt(profile: ProfileDict) -> Iterator[str]:
    yield pace_sentence(profile)
    caps = profile["shield"]["fairness"]
    yield f"Controls: {json.dumps(control_names(profile), ensure_ascii=False)}"
    yield (
        f"At most {caps['max_keys_down']} keys can be down at once. More than "
        f"{caps['max_presses_per_second']} presses a second, or more than {caps['max_turn_px']} "
        "pixels of mouse motion a period, just take longer."
    )
