"""`run_agent`: hands a workspace to a whole agent."""

import logging
import os
import re
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from harness_rpc.errors import ConfigError
from harness_rpc.isolation import processes
from harness_rpc.worlds.config import AgentConfig, as_variables
from harness_rpc.worlds.config_files import validate
from harness_rpc.worlds.errors import AgentFailed, AgentTimeout
from harness_rpc.worlds.isolation import TRAJECTORY, Job
from harness_rpc.worlds.journal import current_journal, span
from harness_rpc.worlds.masking import Mask
from harness_rpc.worlds.programs import in_thread

MAX_INSTRUCTION_BYTES = 131_071  # Linux's limit for one argument


class AgentResult(NamedTuple):
    logs_dir: Path
    trajectory: Path | None  # if the agent wrote one
    seconds: float


async def run_agent(
    image: str | AgentConfig | None = None,
    config: Mapping[str, Any] | None = None,
    secrets: Mapping[str, str | None] | None = None,
    instruction: str = "",
    workspace: str | Path | None = None,
    logs_dir: str | Path | None = None,
    pull: bool = True,
    **settings: Any,
) -> AgentResult:
    """Runs an agent to its end. When this returns or raises, nothing of the agent's still runs.

    `image` is an image's name or a whole `AgentConfig`, whose other keys, such as `command` and
    `timeout_seconds`, may also be given by name. `pull` fetches an image that is missing.
    `logs_dir` is by default `agent-N` in the world's folder or, outside a world, a new folder.

    Raises `AgentFailed` for a status other than 0, and `AgentTimeout` past the time limit.
    """
    keys = dict(image) if isinstance(image, AgentConfig) else {"image": image}
    keys |= settings | ({} if config is None else {"config": config})
    agent = validate(AgentConfig, keys, "run_agent")
    if workspace is None or not Path(workspace).is_dir():
        raise ConfigError(f"run_agent: the workspace must be a folder, and {workspace} is none")
    journal, variables = current_journal.get(), as_variables(secrets or {})
    mask = Mask([*variables.values(), *(journal.mask.secrets if journal else ())])
    arguments = _arguments(instruction, mask)
    if logs_dir is None:
        logs_dir = journal.next_agent_folder() if journal else tempfile.mkdtemp("", "harness-logs-")
    place = Path(workspace).resolve()
    logs = _resolved_up_to(place, Path(logs_dir).absolute())
    private = journal.private if journal else ()
    job = Job(agent, place, logs, mask, arguments, variables, private, pull)
    shown = mask.data({"image": agent.image, "command": agent.command, "logs": str(logs)})
    with span("agent", **shown) as noted:
        started = time.monotonic()
        status = noted["status"] = await in_thread(job.run)
        if status is None:
            limit = agent.timeout_seconds
            raise AgentTimeout(f"the agent ran past {limit:g} s (timeout_seconds)")
        if status:
            cause = f"the agent {processes.describe_exit(status)}"
            cause += f": {job.last_words}" if job.last_words else ""
            raise AgentFailed(cause + _missing_script(agent.command or (), place, job.last_words))
    kept = (file := logs / TRAJECTORY).is_file() and file.resolve() == file
    return AgentResult(logs, file if kept else None, time.monotonic() - started)


def _missing_script(command: Sequence[str], workspace: Path, last_words: str) -> str:
    """A hint where the agent complains of a file that its command names without a folder."""
    for word in command:
        named = re.fullmatch(r"\w[\w/-]*\.[a-z]+", word) and word in last_words
        if named and not os.path.lexists(workspace / word):
            return f" (it starts in the workspace; ./{word} names a file beside a config file)"
    return ""


def _resolved_up_to(workspace: Path, path: Path) -> Path:
    """Follows the user's links, but none in the workspace, which may be an earlier agent's."""
    for parent in reversed(path.parents):
        if parent.resolve() == workspace:
            return Path(os.path.normpath(workspace / path.relative_to(parent)))
    return path.resolve()


def _arguments(instruction: str, mask: Mask) -> Sequence[str]:
    if "\0" in instruction or len(os.fsencode(instruction)) > MAX_INSTRUCTION_BYTES:
        raise ConfigError(
            f"an instruction is at most {MAX_INSTRUCTION_BYTES:,} bytes, with no NUL; "
            "put the rest in a file of the workspace"
        )
    if (masked := mask.text(instruction)) != instruction:
        logging.getLogger(__name__).warning(
            "a secret in the instruction was masked, as every user can read a command line"
        )
    return ["--instruction", masked]
