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
from harness_rpc.server.http_pictures import PictureArguments, describe_pictures
from harness_rpc.server.posting import PostingCaller, Refusal
from harness_rpc.suggestions import suggest
from harness_rpc.v1 import worker_pb2
from harness_rpc.wire import failures, free_form
from harness_rpc.wire.outcome import Outcome
from harness_rpc.wire.rpcs import RPCS, check_reply_size

PROTOCOL_VERSION = 1
_CALLS = ("profile", "state", "observe", "tick", "claim_outcome", "outcome")

Table = dict[str, Any]
_Arguments = TypeVar("_Arguments", bound=Struct)
_KEYS_ALONE = msgspec.json.Decoder(dict[str, Raw])


class _Envelope(Struct, forbid_unknown_fields=True):
    method: str
    arguments: Table | None = None


class _Call(Struct, forbid_unknown_fields=True):
    name: str
    arguments: Table | None = None


class _Reset(Struct, forbid_unknown_fields=True):
    task: str | None = None
    seed: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | None = None
    parameters: Table | None = None


class _Tick(PictureArguments, kw_only=True):
    step: Annotated[int, Meta(ge=0, le=2**63 - 1)]
    command: Any


class _Nothing(Struct, forbid_unknown_fields=True):
    pass


class _Outcome(_Nothing):
    token: str


class _Restore(_Nothing):
    snapshot_id: str


def error_body(name: str, text: str) -> bytes:
    return json.dumps({"error": f"{name}: {text}"}).encode()


class Exchange:
    """One request and its reply."""

    def __init__(self, owner: WorkerLoop, token: bytes) -> None:
        self._caller = PostingCaller(owner, token)
        self._profile = owner.gate.identity.profile
        self._kind = kind_of(self._profile)
        self._episode_id: Any = None
        self.headers: dict[str, str] = {}  # for what the form's results have no room

    def answer(self, body: bytes) -> bytes:
        try:
            request = json.loads(body)
        except (ValueError, RecursionError) as error:
            raise BadRequest(f"the body is not JSON: {error}") from None
        envelope = _read(request, _Envelope, "the body")
        methods = {"describe": self._describe, "reset": self._reset, "call": self._call}
        if envelope.method not in methods:
            wrong = envelope.method[:80]
            raise Unsupported(f"there is no method {wrong!r}; there are: {', '.join(methods)}")
        reply = msgspec.json.encode({"result": methods[envelope.method](envelope.arguments or {})})
        check_reply_size(len(reply))
        return reply

    def _describe(self, _: Table) -> object:
        self.headers["Harness-Reset-Takes"] = ", ".join(_Reset.__struct_fields__)
        return {
            "protocol_version": PROTOCOL_VERSION,
            "name": self._profile.name,
            "tools": [],
            "methods": [*_CALLS, *self._profile.calls],
            "snapshot_restore": "restore" in self._profile.calls,
        }

    def _reset(self, given: Table) -> object:
        wanted = _read(given, _Reset, "reset")
        defined = None if wanted.parameters is None else free_form.dumps(wanted.parameters)
        request = worker_pb2.ResetRequest(seed=wanted.seed, parameters_json=defined)
        return self._begin(self._ask("reset", request, task=wanted.task).episode)

    def _call(self, given: Table) -> object:
        call = _read(given, _Call, "call")
        arguments = call.arguments or {}
        # Clients name the episode, and some the step, in calls that have no use for them.
        self._episode_id = arguments.pop("episode_id", None)
        if call.name != "tick":
            arguments.pop("step", None)
        calls: dict[str, tuple[type[Struct], Callable[[Any], object]]] = {
            "profile": (_Nothing, self._facts),
            "state": (_Nothing, lambda _: _state(self._in_episode("state").observation)),
            "observe": (PictureArguments, self._observe),
            "tick": (_Tick, self._tick),
            "claim_outcome": (_Nothing, self._claim_outcome),
            "outcome": (_Outcome, self._outcome),
            "snapshot": (_Nothing, self._snapshot),
            "restore": (_Restore, self._restore),
        }
        if call.name in calls:
            schema, answer = calls[call.name]
            return answer(_read(arguments, schema, call.name))
        if own := self._kind.calls.get(call.name):
            return _exact(own.result(self._in_episode(call.name, own.pack(arguments))))
        known = [*_CALLS, *self._profile.calls]
        raise Unsupported(f"there is no call {call.name[:80]!r}; {suggest(call.name[:80], known)}")

    def _facts(self, _: _Nothing) -> Raw:
        facts = profile_dict(self._profile)
        if facts["kind"] in ("desktop", "browser"):
            screen = [self._profile.screen.width, self._profile.screen.height]
            facts |= {"kind": "desktop", "browser": facts["kind"] == "browser", "screen": screen}
        return _exact(facts)

    def _observe(self, wanted: PictureArguments) -> Table:
        seen = self._in_episode("observe", images=wanted.options()).observation
        return {"state": _state(seen), **describe_pictures(seen.images)}

    def _tick(self, wanted: _Tick) -> Table:
        images = wanted.options() if wanted.cameras else None
        request = worker_pb2.TickRequest(step=wanted.step, images=images)
        self._kind.pack(wanted.command, request.command)
        reply = self._in_episode("tick", request)
        shield = {
            "verdict": "pass" if reply.executed else "rejected",
            "command": wanted.command if reply.executed else None,
            "reasons": [asdict(Reason.from_message(reason)) for reason in reply.reasons],
        }
        state = _state(reply.observation)
        result = {"executed": reply.executed, "shield": _exact(shield), "state": state}
        if wanted.cameras:
            result["observation"] = {"state": state, **describe_pictures(reply.observation.images)}
        return result

    def _claim_outcome(self, _: _Nothing) -> Table:
        return {"token": self._in_episode("claim_outcome").token}

    def _outcome(self, wanted: _Outcome) -> Raw:
        outcome = dict(vars(Outcome.of(self._ask("outcome", token=wanted.token))))
        return _exact(outcome.pop("details") | outcome)

    def _snapshot(self, _: _Nothing) -> Table:
        reply = self._in_episode("snapshot")
        return {"snapshot_id": reply.snapshot_id, "step": reply.header.step}

    def _restore(self, wanted: _Restore) -> Table:
        return self._begin(self._ask("restore", snapshot_id=wanted.snapshot_id).episode)

    def _begin(self, episode: worker_pb2.Episode) -> Table:
        self.headers["Harness-Agent-Token"] = episode.agent_token
        header = episode.observation.header
        return {
            "episode_id": header.episode_id,
            "step": header.step,
            "instruction": episode.instruction,
            "state": _state(episode.observation),
            "images": describe_pictures(episode.observation.images)["images"],
        }

    def _in_episode(self, name: str, request: Any = None, **fields: Any) -> Any:
        return self._ask(name, request, episode_id=self._episode_id, **fields)

    def _ask(self, name: str, request: Any = None, **fields: Any) -> Any:
        rpc = RPCS[name]
        request, reply = request or rpc.request(), rpc.response()
        try:
            request.MergeFrom(rpc.request(**fields))
        except (TypeError, ValueError):
            raise BadRequest(f"{name}: {' or '.join(fields)} is not valid text") from None
        try:
            self._caller.ask(rpc, request, reply)
        except Refusal as refusal:
            raise failures.from_message(refusal.error) from None
        return reply


def _read(given: object, schema: type[_Arguments], where: str) -> _Arguments:
    try:
        return msgspec.convert(given, schema)
    except (msgspec.ValidationError, ValueError) as error:
        fields = ", ".join(schema.__struct_fields__) or "nothing more"
        raise BadRequest(f"{where}: {str(error)[:200]}; it takes {fields}") from None


def _exact(value: object) -> Raw:
    """msgspec is for the images, which it writes fast. It would turn NaN into null."""
    return Raw(free_form.dumps(value))


def _state(observation: worker_pb2.Observation) -> object:
    """The worker's values stay the JSON that they are, as reading them would be most of a tick."""
    header, own = observation.header, observation.state_json
    ours = {"step": header.step, "ended": bool(header.ending)}
    try:
        return _KEYS_ALONE.decode(own) | ours
    except msgspec.DecodeError:  # at a NaN, or half a surrogate pair
        return _exact(free_form.loads(own) | ours)
