"""Every RPC, on both transports, with messages that no client of ours would send."""

import random
import re
import resource
import socket
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.descriptor import Descriptor, FieldDescriptor

from benchmarks.report import duration, figure
from benchmarks.served import served
from benchmarks.soak import Finding
from benchmarks.soak.bare_client import channel_to, first_answer, start
from benchmarks.soak.tally import FACTORY, Mirror
from harness_rpc.v1 import common_pb2
from harness_rpc.wire import lane
from harness_rpc.wire.rpcs import MAX_REQUEST_BYTES, RPCS, UNARY_RPCS, Rpc

MAX_MEBIBYTES, MAX_SECONDS = 1024, 5
_ROOM = MAX_REQUEST_BYTES - 1024
_NOT_CLEAR = ("INTERNAL", "UNKNOWN", "UNAVAILABLE", "DEADLINE", "WORKER_ERROR", "UNSPECIFIED")


def run(rng: random.Random, short: bool) -> Iterator[Finding]:
    mirror, tried, unclear, slowest, went_on = Mirror(rng), Counter[str](), [], 0.0, 0
    with served("--factory", FACTORY) as place, place.connect(transport="auto") as worker:
        # Past the cap an allocation fails, where it would have taken this machine's memory.
        resource.prlimit(place.pid, resource.RLIMIT_DATA, (4 * MAX_MEBIBYTES << 20,) * 2)
        env, channel = worker.reset(), channel_to(place)
        lane_name, agent = (env.attachment()[f"HARNESS_{key}"] for key in ("LANE", "AGENT_TOKEN"))

        def by_grpc(rpc: Rpc, message: bytes, token: str) -> str:
            answer = first_answer(start(channel, rpc.path, [message], token))
            if isinstance(answer, bytes):
                return verdict(rpc, answer)
            return f"{answer.code().name}: {answer.details()}"

        def by_lane(rpc: Rpc, message: bytes, token: str) -> str:
            route = f"{rpc.name} {token}".encode()
            size = lane.REQUEST_HEAD.size + len(route) + len(message)
            with socket.socket(socket.AF_UNIX) as peer, peer.makefile("rb") as replies:
                peer.settimeout(60)
                peer.connect(lane.socket_address(lane_name))
                # Like HTTP's, a sender looks for an early refusal before it sends a large body.
                body = message * (size <= MAX_REQUEST_BYTES)
                peer.sendall(lane.REQUEST_HEAD.pack(size, len(route), 0) + route + body)
                if not (head := replies.read(lane.REPLY_HEAD.size)):
                    return "UNAVAILABLE: the worker hung up"
                size, failed, _ = lane.REPLY_HEAD.unpack(head)
                reply = replies.read(size - len(head))
            if not failed:
                return verdict(rpc, reply)
            error = common_pb2.Error.FromString(reply)
            return f"{common_pb2.ErrorCode.Name(error.code)}: {error.message}"

        for rpc in RPCS.values():
            for sort, make in cases(rpc, rng, short):
                for send in (by_grpc, by_lane) if rpc.name in UNARY_RPCS else (by_grpc,):
                    # What is well-formed comes from the agent: the run may really reset.
                    token = place.token if sort == "malformed" else agent
                    message = at(rpc, env) * (sort == "bloated") + make()
                    started = time.perf_counter()
                    said = send(rpc, message, token)
                    slowest = max(slowest, time.perf_counter() - started)
                    tried[sort] += 1
                    code, _, text = said.partition(": ")
                    if not 0 < len(text) < 100_000 or any(word in code for word in _NOT_CLEAR):
                        unclear.append(f"{rpc.name}, {sort}, {send.__name__}: {said[:80]}")
                    went_on += mirror.plays(env)
        peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{place.pid}/status").read_text())[1])
        steps = worker.outcome().steps
    sorts, total = ", ".join(f"{count} {sort}" for sort, count in tried.items()), tried.total()
    measured = "; ".join([f"{total - len(unclear)} in all: {sorts}", *unclear[:30]])
    yield Finding(f"Clear refusals, by {len(RPCS)} RPCs", measured, "all", not unclear)
    yield Finding("Right ticks, one after each", str(went_on), "all", went_on == total == steps)
    quick = short or slowest < MAX_SECONDS  # the tests may share their machine
    yield Finding("Slowest refusal", duration(slowest), f"< {MAX_SECONDS} s", quick)
    measured, fits = f"{figure(peak / 1024)} MiB", peak < 1024 * MAX_MEBIBYTES
    yield Finding("The worker's peak memory", measured, f"< {MAX_MEBIBYTES} MiB", fits)


def cases(rpc: Rpc, rng: random.Random, short: bool):
    """Makers of messages: some that don't parse, one too large, and each list or text bloated."""
    noise = rng.randbytes(rng.randrange(1, 2000))
    for message in b"\xff" * 11, b"\x0a\x7f cut", b"\x07" + noise, b"\x7b" * 200_000:
        yield "malformed", lambda message=message: message
    if not short or rng.random() < 0.2:
        yield "oversized", lambda: bytes(MAX_REQUEST_BYTES + 1)
    for path in growing_fields(rpc.request.DESCRIPTOR):
        if not short or rng.random() < 0.04:
            yield "bloated", lambda path=path: bloated(path)


def growing_fields(message: Descriptor, above=()) -> Iterator[tuple[FieldDescriptor, ...]]:
    for field in message.fields:
        if field.is_repeated or field.type in (field.TYPE_STRING, field.TYPE_BYTES):
            yield (*above, field)
        elif field.message_type and field not in above:
            yield from growing_fields(field.message_type, (*above, field))


def bloated(path: tuple[FieldDescriptor, ...]) -> bytes:
    """Fills the limit, with as many entries as fit: each costs far more parsed than sent."""
    *outer, last = path
    if last.is_repeated and (last.message_type or last.type == last.TYPE_STRING):
        entry = delimited(last.number, b"")
        message = entry * (_ROOM // len(entry))
    else:
        message = delimited(last.number, b"a" * _ROOM)
    for field in reversed(outer):
        message = delimited(field.number, message)
    return message


def delimited(number: int, content: bytes) -> bytes:
    head = bytearray()
    for value in number << 3 | 2, len(content):
        while value > 127:
            head.append(value & 127 | 128)
            value >>= 7
        head.append(value)
    return bytes(head) + content


def at(rpc: Rpc, env) -> bytes:
    """Names the present episode and step, so that a request gets as far as it can."""
    now = {"episode_id": env.episode_id, "step": env.step}
    known = rpc.request.DESCRIPTOR.fields_by_name
    return rpc.request(**{key: now[key] for key in now if key in known}).SerializeToString()


def verdict(rpc: Rpc, data: bytes) -> str:
    """A rejected tick is a refusal too."""
    reply = rpc.response.FromString(data)
    for name in "tick", "ticks", "last":
        if name in reply.DESCRIPTOR.fields_by_name and reply.HasField(name):
            reply = getattr(reply, name)
    return f"REJECTED: {' '.join(each.message for each in getattr(reply, 'reasons', ()))}"
