"""The process in which the runner plays one episode of a world.

It reads an `EpisodeRequest` from standard input. To the file descriptor that its argument names it
writes a `Summary`, or the text of a ConfigError, which stops the whole run.
"""

import asyncio
import contextlib
import logging
import os
import signal
import sys
from pathlib import Path
from typing import Any

import msgspec

from harness_rpc.episodes.summary import EpisodeId, Status, Summary
from harness_rpc.errors import ConfigError, HarnessError
from harness_rpc.packages.importing import describe_exception, import_object
from harness_rpc.worlds.allowance import Allowance
from harness_rpc.worlds.config_files import validate
from harness_rpc.worlds.context import as_json_data
from harness_rpc.worlds.errors import AgentFailed, StepLimit, WorldError, WorldTimeout
from harness_rpc.worlds.masking import SecretMask
from harness_rpc.worlds.world import BaseWorld


class EpisodeRequest(msgspec.Struct, kw_only=True):
    """All that this process needs to play one episode."""

    world: str  # module:Class
    sys_path: list[str]
    table: dict[str, Any]  # the config, as read from `file`
    file: str
    folder: str  # from which its paths start
    episode: EpisodeId
    output: str
    max_steps: int
    max_seconds: float
    private: list[str]
    allow: Allowance
    verbose: bool


class _Score(msgspec.Struct):
    success: bool | None = None
    reward: float | None = None
    process_score: float | None = None
    reason: str | None = None


def play(request: EpisodeRequest) -> Summary | str:
    world: BaseWorld[Any] = import_object(request.world)()
    config = validate(world.config_class, request.table, request.file, Path(request.folder))
    truncated = True

    def summary(**fields: Any) -> Summary:
        fields |= {"allowed": dict(world.allowed) or None, "usage": dict(world.usage)}
        return Summary(**request.episode._asdict(), **fields)

    try:
        with contextlib.suppress(StepLimit):
            playing = world.run(
                config,
                output=request.output,
                seed=request.episode.seed,
                max_steps=request.max_steps,
                max_seconds=request.max_seconds,
                private=map(Path, request.private),
                allow=request.allow,
            )
            asyncio.run(playing)
            truncated = False
        score = _score(world, SecretMask(config.all_secrets.values()))
        return summary(status="scored", terminated=not truncated, truncated=truncated, **score)
    except ConfigError as error:
        return str(error)
    except (AgentFailed, WorldTimeout) as error:
        status: Status = "timeout" if isinstance(error, TimeoutError) else "agent_error"
        steps = world.steps_taken
        return summary(status=status, error=str(error), success=False, reward=0.0, steps=steps)
    except Exception as error:
        cause = str(error) if isinstance(error, HarnessError) else describe_exception(error)
        return summary(status="worker_error", error=cause)


def _score(world: BaseWorld[Any], mask: SecretMask) -> dict[str, Any]:
    """The summary's fields that come from the last step's `info`."""
    assert world.last_result
    info = mask.data(as_json_data(world.last_result.info))
    try:
        score = msgspec.convert(info, _Score)
    except msgspec.ValidationError as error:
        raise WorldError(f"the last step's info is not a valid score: {error}") from None
    if score.reward is None and score.success is not None:
        score.reward = float(score.success)
    fields = msgspec.structs.asdict(score)
    details = {key: value for key, value in info.items() if key not in fields}
    return {**fields, "steps": world.steps_taken, "details": details}


def _interrupt(*_: object) -> None:
    """Turns the first SIGTERM into Ctrl-C and ignores the rest, so that `close` can finish."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    raise KeyboardInterrupt


def main() -> None:
    os.set_inheritable(reply_fd := int(sys.argv[1]), False)
    request = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=EpisodeRequest)
    sys.path[:] = request.sys_path
    if request.verbose:
        logging.basicConfig(format="%(message)s")
        logging.getLogger("harness_rpc.worlds").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, _interrupt)
    try:
        result = play(request)
    except KeyboardInterrupt:
        sys.exit(130)
    with os.fdopen(reply_fd, "wb") as file:
        file.write(msgspec.json.encode(result))
    os._exit(0)  # A thread that the world left behind must not hold up its result.


if __name__ == "__main__":
    main()
