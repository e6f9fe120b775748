"""The process in which the runner plays one episode of a world.

It reads an `Order` on its standard input. To the descriptor that its argument names it writes a
`Summary`, or the text of a mistake that should stop the run.
"""

import asyncio
import logging
import os
import signal
import sys
from pathlib import Path
from typing import Any

import msgspec

from harness_rpc.errors import ConfigError, HarnessError
from harness_rpc.packages.importing import describe_exception, import_object
from harness_rpc.runner.results.summary import EpisodeId, Summary
from harness_rpc.worlds.config_files import validate
from harness_rpc.worlds.errors import AgentFailed, AgentTimeout, StepLimit, WorldTimeout
from harness_rpc.worlds.journal import as_json_data
from harness_rpc.worlds.masking import Mask
from harness_rpc.worlds.world import BaseWorld


class Order(msgspec.Struct, kw_only=True):
    world: str
    path: list[str]
    table: dict[str, Any]
    file: str
    episode: EpisodeId
    output: str
    max_steps: int
    max_seconds: float
    private: list[str]
    verbose: bool


class _Score(msgspec.Struct):
    success: bool | None = None
    reward: float | None = None
    process_score: float | None = None
    reason: str | None = None


def play(order: Order) -> Summary | str:
    world: BaseWorld[Any] = import_object(order.world)()
    config = validate(world.config_class, order.table, order.file, Path(order.file).parent)
    mask, ending = Mask(config.all_secrets.values()), dict[str, Any]()
    try:
        asyncio.run(
            world.run(
                config,
                output=order.output,
                seed=order.episode.seed,
                max_steps=order.max_steps,
                max_seconds=order.max_seconds,
                private=map(Path, order.private),
            )
        )
        ending = _scored(world, mask) | {"terminated": True, "truncated": False}
    except StepLimit:
        ending = _scored(world, mask) | {"terminated": False, "truncated": True}
    except ConfigError as error:
        return str(error)
    except (AgentFailed, WorldTimeout) as error:
        late = isinstance(error, AgentTimeout | WorldTimeout)
        ending = {"status": "timeout" if late else "agent_error", "error": str(error)}
        ending |= {"success": False, "reward": 0.0, "steps": world.steps_taken}
    except Exception as error:
        cause = str(error) if isinstance(error, HarnessError) else describe_exception(error)
        ending = {"status": "worker_error", "error": cause}
    if ending["status"] == "worker_error":
        ending = {key: ending[key] for key in ("status", "error")}
    return Summary(**order.episode._asdict(), **ending)


def _scored(world: BaseWorld[Any], mask: Mask) -> dict[str, Any]:
    assert world.last_result
    info = mask.data(as_json_data(world.last_result.info))
    try:
        score = msgspec.convert(info, _Score)
    except msgspec.ValidationError as error:
        return {"status": "worker_error", "error": f"the last step's info is no score: {error}"}
    if score.reward is None and score.success is not None:
        score.reward = float(score.success)
    fields = msgspec.structs.asdict(score)
    details = {key: value for key, value in info.items() if key not in fields}
    return {"status": "scored", **fields, "steps": world.steps_taken, "details": details}


def _interrupt(*_: object) -> None:
    """Once only: a second signal would cut the world's `close` short."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    raise KeyboardInterrupt


def main() -> None:
    os.set_inheritable(answer := int(sys.argv[1]), False)
    order = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Order)
    sys.path[:] = order.path
    if order.verbose:
        logging.basicConfig(format="%(message)s")
        logging.getLogger("harness_rpc.worlds").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, _interrupt)
    try:
        result = play(order)
    except KeyboardInterrupt:
        sys.exit(130)
    with os.fdopen(answer, "wb") as file:
        file.write(msgspec.json.encode(result))
    os._exit(0)  # A thread that the world left behind must not hold up its result.


if __name__ == "__main__":
    main()
