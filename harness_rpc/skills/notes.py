"""Lets a model carry what it learned in practice into later episodes."""

from collections.abc import Mapping
from pathlib import Path

from harness_rpc.skills.errors import SkillError
from harness_rpc.skills.replies import Reply
from harness_rpc.skills.toolbox import Toolbox

MAX_NOTES_CHARS = 20_000


def write_notes(file: Path, text: str) -> Reply:
    """Replace the notes that you will be given in later episodes."""
    if len(text) > MAX_NOTES_CHARS:
        raise SkillError(f"the notes have {len(text)} characters; the limit is {MAX_NOTES_CHARS}")
    file.write_text(text, "utf-8", errors="replace")
    return Reply("Saved.")


def offer_notes(toolbox: Toolbox, variables: Mapping[str, str]) -> None:
    """`variables` are those that `harness run` gives its agent."""
    if not (folder := variables.get("HARNESS_NOTES")):
        return
    file = Path(folder, "notes.md")
    if file.is_file():
        notes = file.read_text("utf-8", errors="replace")[:MAX_NOTES_CHARS]
        toolbox.prompt += f"\n\nYour notes from practice:\n{notes}"
    if variables.get("HARNESS_PRACTICE"):
        toolbox.add(write_notes, file)
        toolbox.prompt += (
            "\n\nThis episode is unscored practice. Call `write_notes` as you learn: the episode "
            "may end at any step, and only the notes carry over."
        )
