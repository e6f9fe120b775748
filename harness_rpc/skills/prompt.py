"""A model's system prompt, written from the profile and the task's instruction."""

from harness_rpc.kinds import KINDS
from harness_rpc.kinds.base import ProfileDict

_WITH_IMAGES = (
    "the state and an image of what followed. Give points in that image's pixels, from its top "
    "left corner."
)
_WITHOUT_IMAGES = "the state that followed. You get no images: use the tools that answer in text."


def write_prompt(profile: ProfileDict, instruction: str, images: bool = True) -> str:
    kind = profile["kind"]
    lines = [
        f"You operate the {kind} {profile['name']!r} through tools, alone: nobody will answer a "
        f"question. A tool that acts answers with {_WITH_IMAGES if images else _WITHOUT_IMAGES} "
        "A command beyond the limits is rejected with the reason, and changes nothing. Call "
        "`finish` when the task is done or can't be done.",
        *KINDS[kind].prompt(profile),
    ]
    if limit := profile["step_limit"]:
        lines.append(f"The episode ends after {limit} steps at the latest.")
    return "\n".join([*lines, "", f"Task: {instruction or '(none was given)'}"])
