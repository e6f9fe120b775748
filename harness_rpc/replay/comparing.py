"""Sends a record's commands to a worker, and finds the first thing that comes out differently."""

import dataclasses
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from harness_rpc.client import Env, Worker
from harness_rpc.errors import ConfigError, EpisodeEnded, WorkerError
from harness_rpc.frames import Pixels
from harness_rpc.records import Attempt, Moment, Record
from harness_rpc.wire.diff import differences, flatten

PARTS = ("instruction", "verdict", "reward", "state", "frames", "outcome")
_MAX_FINDINGS = 8
# Element ids depend on which `elements()` calls the agent made, and those are not recorded.
_ELEMENT_ID = re.compile(r"outcome\.details\.final_state\.elements\[\d+\]\.id")


class Difference(NamedTuple):
    """The first step at which a replay differs from its record, and what differs there."""

    step: int  # how many commands had run
    findings: dict[str, str]  # by path, such as "state.joints[2]" or "frames.screen"

    def __str__(self) -> str:
        lines = [f"  {path}: {text}" for path, text in self.findings.items()]
        if len(lines) > _MAX_FINDINGS:
            lines[_MAX_FINDINGS:] = [f"  and {len(lines) - _MAX_FINDINGS} more"]
        return "\n".join([f"First difference at step {self.step}:", *lines])


Mismatch = tuple[str, str]  # a path, and how it differs


def replay(record: Record, worker: Worker, ignore: Collection[str] = ()) -> Difference | None:
    """Sends a record's commands to a worker and compares the results with the recorded ones.

    Args:
        record: The episode to repeat.
        worker: It is reset with the record's task and seed.
        ignore: Paths to leave out of the comparison, such as "frames" or "state.url".

    Returns:
        The first difference, or None if there is none.

    Raises:
        ConfigError: The record can't be replayed, the worker is of another kind, or a path in
            `ignore` is unknown.
    """
    check_replayable(record, ignore)
    if (kind := worker.profile()["kind"]) != record.profile["kind"]:
        raise ConfigError(
            f"{record.path} is of a {record.profile['kind']}, and the worker is a {kind}"
        )
    ignored = tuple(path + separator for path in ignore for separator in ".[")  # and their parts
    env = reset_like(record, worker)
    with_images = record.has_images and "frames" not in ignore
    for step, found in _findings(record, worker, env, with_images):
        if findings := {path: text for path, text in found if not f"{path}.".startswith(ignored)}:
            return Difference(step, findings)
    return None


def reset_like(record: Record, worker: Worker) -> Env:
    return worker.reset(
        record.task or None,
        record.seed,
        parameters=record.parameters,
        step_limit=record.step_limit,
        rewards=True,
    )


def check_replayable(record: Record, ignore: Collection[str] = ()) -> None:
    for path in ignore:
        if path.partition(".")[0] not in PARTS:
            raise ConfigError(
                f"can't ignore {path!r}; a path begins with one of: {', '.join(PARTS)}"
            )
    if not record.moments:
        raise ConfigError(f"{record.path} was cut before its first step")
    if record.restored:
        raise ConfigError(f"{record.path} begins at a snapshot, which no new worker can restore")


def _findings(
    record: Record, worker: Worker, env: Env, with_images: bool
) -> Iterator[tuple[int, list[Mismatch]]]:
    steps, step = record.steps, 0
    try:
        first = record.moments[0]
        look = with_images and not first.since_drawn
        now = _compare_moment(first, env.state(), env.observe().images if look else None)
        yield 0, [*_compare_values("instruction", record.instruction, env.instruction), *now]
        for attempt in record.attempts:
            step = attempt.step
            if attempt.command is None:
                continue  # it was rejected, so it changed nothing
            if attempt.error:
                yield step, _compare_failure(env, attempt)
                return
            if attempt.executed and step == len(steps):
                return  # the record was cut between a command and its result
            after = steps[step].after if attempt.executed else None
            look = with_images and after is not None and not after.since_drawn
            result = env.tick(_retargeted(env, attempt), observe=look)
            if result.executed != attempt.executed:
                text = f"the command {_verdict(attempt)}; now it {_verdict(result)}"
                yield step, [("verdict", text)]
            elif after:
                now = _compare_moment(after, result.state, result.images if look else None)
                yield step + 1, [*_compare_values("reward", attempt.reward, result.reward), *now]
        step = len(steps)
        if recorded := record.worker_outcome:
            outcome = worker.outcome()
            if recorded.reason == "under way":  # what 0.1.0's games said in place of no reason
                outcome = dataclasses.replace(outcome, reason=recorded.reason)
            outcomes = map(dataclasses.asdict, (recorded, outcome))
            found = _compare_values("outcome", *outcomes)
            yield step, [each for each in found if not _ELEMENT_ID.fullmatch(each[0])]
    except (WorkerError, EpisodeEnded) as error:
        yield step, [("worker", f"went on; now {error}")]


def _retargeted(env: Env, attempt: Attempt) -> Any:
    """The attempt's command. An `act` gets the id that its element has in this episode."""
    command, target = attempt.command, attempt.target
    if not target or attempt.reasons:
        return command
    role, name = target["role"], target["name"]
    listed = env.elements(role=role, text=name or None, include_hidden=True)["elements"]
    # The record keeps only the start of a long name.
    candidates = [each for each in listed if each["name"].startswith(name)]
    best = min(
        candidates,
        key=lambda each: (
            each["name"] != name,
            each.get("rect") != target.get("rect"),
            each["id"] != command["element"],
        ),
        default=None,
    )
    return command | {"element": best["id"]} if best else command


def _compare_failure(env: Env, attempt: Attempt) -> list[Mismatch]:
    try:
        env.tick(_retargeted(env, attempt))
    except WorkerError as error:
        return list(_compare_values("worker", attempt.error, str(error)))
    return [("worker", f"{attempt.error}; now it does not")]


def _verdict(result: Any) -> str:
    return "passed" if result.executed else f"got rejected ({'; '.join(map(str, result.reasons))})"


def _compare_moment(
    moment: Moment, state: object, images: Mapping[str, Any] | None
) -> Iterator[Mismatch]:
    yield from _compare_values("state", moment.state, state)
    if images is not None and not moment.image_error:
        recorded = moment.images
        for camera in {**recorded, **images}:
            if text := _compare_pixels(recorded.get(camera), images.get(camera)):
                yield f"frames.{camera}", text


def _compare_values(name: str, recorded: object, replayed: object) -> Iterator[Mismatch]:
    if repr(recorded) != repr(replayed):  # much quicker than flattening a large state
        both = (dict(flatten(each, name)) for each in (recorded, replayed))
        for path, was, now in differences(*both):
            yield path, f"was {was}, is now {now}"


def _compare_pixels(was: Pixels | None, now: Pixels | None) -> str | None:
    if was is None or now is None or (was.shape, was.dtype) != (now.shape, now.dtype):
        return f"was {_shape(was)}, is now {_shape(now)}"
    bits = f"u{was.itemsize}"  # so that an unknown depth equals itself
    changed = was.view(bits) != now.view(bits)
    if not changed.any():
        return None
    ys, xs = np.nonzero(np.atleast_3d(changed).any(axis=2))
    return f"{len(xs):,} pixel(s) differ, from ({xs.min()}, {ys.min()}) to ({xs.max()}, {ys.max()})"


def _shape(pixels: Pixels | None) -> str:
    if pixels is None:
        return "absent"
    kind = "RGB" if pixels.ndim == 3 else "grey" if pixels.dtype == np.uint8 else "depth"
    return f"{pixels.shape[1]}x{pixels.shape[0]} {kind}"
