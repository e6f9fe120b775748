"""What a model is told about a browser."""

from collections.abc import Iterator

from harness_rpc.kinds.base import ProfileDict
from harness_rpc.kinds.screen.prompt import screen_prompt


def prompt(profile: ProfileDict) -> Iterator[str]:
    origins = ", ".join(["the task's own site", *profile["shield"]["allowed_origins"]])
    return screen_prompt(profile, [f"You can reach only: {origins}."])
