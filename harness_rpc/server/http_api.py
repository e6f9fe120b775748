"""The HTTP API's JSON, turned into the gate's calls and back."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from harness_rpc.errors import BadRequest, Unsupported
from harness_rpc.gate import WorkerLoop
from harness_rpc.kinds import Reason, kind_of, profile_dict
from harness_rpc.server.blocking_caller import BlockingCaller
from harness_rpc.server.http_images import ImageArguments, images_as_json
from harness_rpc.suggestions import suggest
from harness_rpc.v1 import worker_pb2
from harness_rpc.wire import failures, json_codec
from harness_rpc.wire.outcome import Outcome
from harness_rpc.wire.rpcs import RPCS, check_reply_size

PROTOCOL_VERSION = 1
_CALLS = ("profile", "state", "observe", "tick", "claim_outcome", "outcome")

JsonObject = dict[str, Any]
_SchemaT = TypeVar("_SchemaT", bound=Struct)
_SHALLOW_DECODER = msgspec.json.Decoder(dict[str, Raw])


class _Schema(Struct, forbid_unknown_fields=True):
    """The base of the argument schemas, and that of a call without arguments."""


class _RequestBody(_Schema):
    method: str
    arguments: JsonObject | None = None


class _CallArguments(_Schema):
    name: str
    arguments: JsonObject | None = None


class _ResetArguments(_Schema):
    task: str | None = None
    seed: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | None = None
    parameters: JsonObject | None = None


class _TickArguments(ImageArguments, kw_only=True):
    step: Annotated[int, Meta(ge=0, le=2**63 - 1)]
    command: Any


class _OutcomeArguments(_Schema):
    token: str


class _RestoreArguments(_Schema):
    snapshot_id: str


class _LockArguments(_Schema):
    secret: str
    release: bool = False


class ApiCall:
    """Answers one request of the HTTP API."""

    def __init__(self, loop: WorkerLoop, token: bytes) -> None:
        self._caller = BlockingCaller(loop, token)
        self._profile = loop.gate.profile_reply.profile
        self._kind = kind_of(self._profile)
        self._episode_id: Any = None
        self.headers: dict[str, str] = {}  # of the response; the JSON results have fixed keys

    def run(self, body: bytes) -> bytes:
        try:
            request = json.loads(body)
        except (ValueError, RecursionError) as error:
            raise BadRequest(f"the body is not JSON: {error}") from None
        rpc = _validate(request, _RequestBody, "the body")
        methods = {"describe": self._describe, "reset": self._reset, "call": self._call}
        if rpc.method not in methods:
            known = ", ".join(methods)
            raise Unsupported(f"there is no method {rpc.method[:80]!r}; there are: {known}")
        reply = msgspec.json.encode({"result": methods[rpc.method](rpc.arguments or {})})
        check_reply_size(len(reply))
        return reply

    def _describe(self, _: JsonObject) -> object:
        self.headers["Harness-Reset-Takes"] = ", ".join(_ResetArguments.__struct_fields__)
        self.headers["Harness-Lock"] = "1"
        return {
            "protocol_version": PROTOCOL_VERSION,
            "name": self._profile.name,
            "tools": [],
            "methods": [*_CALLS, *self._profile.calls],
            "snapshot_restore": "restore" in self._profile.calls,
        }

    def _reset(self, given: JsonObject) -> object:
        arguments = _validate(given, _ResetArguments, "reset")
        request = worker_pb2.ResetRequest(seed=arguments.seed)
        if arguments.parameters is not None:
            request.parameters_json = json_codec.dumps(arguments.parameters)
        return self._episode_result(self._call_gate("reset", request, task=arguments.task).episode)

    def _call(self, given: JsonObject) -> object:
        call = _validate(given, _CallArguments, "call")
        arguments = call.arguments or {}
        # Clients name the episode, and some the step, in calls that have no use for them.
        self._episode_id = arguments.pop("episode_id", None)
        if call.name != "tick":
            arguments.pop("step", None)
        calls: dict[str, tuple[type[Struct], Callable[[Any], object]]] = {
            "profile": (_Schema, self._profile_result),
            "state": (_Schema, lambda _: _state(self._call_in_episode("state").observation)),
            "observe": (ImageArguments, self._observe),
            "tick": (_TickArguments, self._tick),
            "claim_outcome": (_Schema, self._claim_outcome),
            "outcome": (_OutcomeArguments, self._outcome),
            "snapshot": (_Schema, self._snapshot),
            "restore": (_RestoreArguments, self._restore),
            "lock": (_LockArguments, self._lock),
        }
        if call.name in calls:
            schema, handler = calls[call.name]
            return handler(_validate(arguments, schema, call.name))
        if kind_call := self._kind.calls.get(call.name):
            reply = self._call_in_episode(call.name, kind_call.pack(arguments))
            return _raw_json(kind_call.result(reply))
        known = [*_CALLS, *self._profile.calls]
        raise Unsupported(f"there is no call {call.name[:80]!r}; {suggest(call.name[:80], known)}")

    def _profile_result(self, _: _Schema) -> Raw:
        profile = profile_dict(self._profile)
        if self._kind.pointer:  # the HTTP API has one kind for all screens, and a flag
            screen = [self._profile.screen.width, self._profile.screen.height]
            profile |= {"kind": "desktop", "browser": self._kind.web, "screen": screen}
        return _raw_json(profile)

    def _observe(self, arguments: ImageArguments) -> JsonObject:
        observation = self._call_in_episode("observe", images=arguments.options()).observation
        return {"state": _state(observation), **images_as_json(observation.images)}

    def _tick(self, arguments: _TickArguments) -> JsonObject:
        images = arguments.options() if arguments.cameras else None
        request = worker_pb2.TickRequest(step=arguments.step, images=images)
        self._kind.pack(arguments.command, request.command)
        reply: worker_pb2.TickResponse = self._call_in_episode("tick", request)
        shield = {
            "verdict": "pass" if reply.executed else "rejected",
            "command": arguments.command if reply.executed else None,
            "reasons": [asdict(Reason.from_message(reason)) for reason in reply.reasons],
        }
        state = _state(reply.observation)
        result = {"executed": reply.executed, "shield": _raw_json(shield), "state": state}
        if arguments.cameras:
            result["observation"] = {"state": state, **images_as_json(reply.observation.images)}
        return result

    def _claim_outcome(self, _: _Schema) -> JsonObject:
        return {"token": self._call_in_episode("claim_outcome").token}

    def _outcome(self, arguments: _OutcomeArguments) -> Raw:
        outcome = dict(vars(Outcome.of(self._call_gate("outcome", token=arguments.token))))
        return _raw_json(outcome.pop("details") | outcome)

    def _snapshot(self, _: _Schema) -> JsonObject:
        reply = self._call_in_episode("snapshot")
        return {"snapshot_id": reply.snapshot_id, "step": reply.header.step}

    def _restore(self, arguments: _RestoreArguments) -> JsonObject:
        reply = self._call_gate("restore", snapshot_id=arguments.snapshot_id)
        return self._episode_result(reply.episode)

    def _lock(self, arguments: _LockArguments) -> JsonObject:
        reply = self._call_gate("lock", secret=arguments.secret, release=arguments.release)
        return {"granted": reply.granted}

    def _episode_result(self, episode: worker_pb2.Episode) -> JsonObject:
        self.headers["Harness-Agent-Token"] = episode.agent_token
        header = episode.observation.header
        return {
            "episode_id": header.episode_id,
            "step": header.step,
            "instruction": episode.instruction,
            "state": _state(episode.observation),
            "images": images_as_json(episode.observation.images)["images"],
        }

    def _call_in_episode(self, name: str, request: Any = None, **fields: Any) -> Any:
        return self._call_gate(name, request, episode_id=self._episode_id, **fields)

    def _call_gate(self, name: str, request: Any = None, **fields: Any) -> Any:
        rpc = RPCS[name]
        request, reply = request or rpc.request(), rpc.response()
        try:
            request.MergeFrom(rpc.request(**fields))
        except (TypeError, ValueError):
            raise BadRequest(f"{name}: {' or '.join(fields)} is not valid text") from None
        try:
            self._caller.call(rpc, request, reply)
        except failures.ErrorReply as failure:
            raise failures.from_message(failure.error) from None
        return reply


def _validate(given: object, schema: type[_SchemaT], where: str) -> _SchemaT:
    try:
        return msgspec.convert(given, schema)
    except (msgspec.ValidationError, ValueError) as error:
        fields = ", ".join(schema.__struct_fields__) or "nothing more"
        raise BadRequest(f"{where}: {str(error)[:200]}; it takes {fields}") from None


def _raw_json(value: object) -> Raw:
    """Encodes a value now, since msgspec, which is there for the images, turns NaN into null."""
    return Raw(json_codec.dumps(value))


def _state(observation: worker_pb2.Observation) -> object:
    """The state with `step` and `ended`. Its values stay unparsed: parsing costs most of a tick."""
    header, state_json = observation.header, observation.state_json
    ours = {"step": header.step, "ended": bool(header.ending)}
    try:
        return _SHALLOW_DECODER.decode(state_json) | ours
    except msgspec.DecodeError:  # at a NaN, or half a surrogate pair
        return _raw_json(json_codec.loads(state_json) | ours)
