"""What a model is told about a desktop."""

from collections.abc import Iterator

from harness_rpc.kinds.base import ProfileDict
from harness_rpc.kinds.screen.prompt import screen_prompt


def prompt(profile: ProfileDict) -> Iterator[str]:
    apps = ", ".join(profile["apps"])
    return screen_prompt(profile, [f"Programs that you can launch: {apps}."] if apps else [])
