"""What is particular to the local lane: its socket and its shared memory."""

import mmap
import os
import random
import signal
import socket
from pathlib import Path

import numpy as np
import pytest

from harness_rpc.server import slots
from harness_rpc.server.lane import MAX_CONNECTIONS
from harness_rpc.v1 import common_pb2, image_pb2, worker_pb2
from harness_rpc.wire.lane import REPLY_HEAD, REQUEST_HEAD, socket_address
from harness_rpc.wire.rpcs import UNARY_RPCS
from tests.protocol.probe import image_at
from tests.protocol.support import launch


@pytest.fixture(scope="module")
def transport():
    return "auto"


def dial(env):
    peer = socket.socket(socket.AF_UNIX)
    peer.connect(socket_address(env.attachment()["HARNESS_LANE"]))
    peer.settimeout(20)
    return peer


def request(env, name, payload=b"", token=None):
    token = env.attachment()["HARNESS_AGENT_TOKEN"] if token is None else token
    route = f"{name} {token}".encode()
    size = REQUEST_HEAD.size + len(route) + len(payload)
    return REQUEST_HEAD.pack(size, len(route), 0) + route + payload


def observe(env, format):
    payload = worker_pb2.ObserveRequest(images={"format": f"IMAGE_FORMAT_{format}"})
    return request(env, "observe", payload.SerializeToString())


def test_the_agent_cannot_write_grow_or_shrink_a_slot(env):
    with dial(env) as peer:
        peer.send(observe(env, "LOSSLESS"))
        _, (mailbox, fd), _, _ = socket.recv_fds(peer, 1 << 16, 4)
    with pytest.raises(PermissionError):
        os.write(mailbox, b"x")
    os.close(mailbox)
    reopened = os.open(f"/proc/self/fd/{fd}", os.O_RDWR)
    for each in (fd, reopened):
        assert os.pread(each, 1 << 16, 0) == image_at(3, 0).tobytes()
        for attempt in (
            lambda each=each: os.write(each, b"x"),
            lambda each=each: os.ftruncate(each, 1),
            lambda each=each: mmap.mmap(each, 0),
        ):
            with pytest.raises(PermissionError):
                attempt()
        os.close(each)
    with pytest.raises(ValueError, match="WRITEABLE"):
        env.observe().images["screen"].flags.writeable = True


def test_frames_outlive_a_killed_worker_and_then_leave_nothing():
    def mapped():
        return Path("/proc/self/maps").read_text().count("harness-frame")

    before = mapped()
    with launch() as worker:
        frame = worker.reset().observe().images["screen"]
        os.kill(worker.pid, signal.SIGKILL)
    assert np.array_equal(frame, image_at(0, 0)) and mapped() == before + 1
    del frame
    assert mapped() == before


@pytest.mark.parametrize("name", sorted(UNARY_RPCS))
def test_each_call_needs_its_token_on_the_lane_too(env, name):
    with dial(env) as peer:
        for token in ("", "wrong"):
            peer.send(request(env, name, token=token))
            error = common_pb2.Error.FromString(peer.recv(1 << 16)[REPLY_HEAD.size :])
            assert error.code == common_pb2.ERROR_CODE_UNAUTHENTICATED
            assert not error.HasField("header")


def test_half_a_request_and_an_unread_reply_hold_up_nobody():
    with launch(size=(1280, 720)) as worker:
        env = worker.reset()
        with dial(env) as half, dial(env) as deaf:
            whole = request(env, "state")
            half.send(whole[:5])
            deaf.send(observe(env, "RAW"))
            assert env.ticks([{}] * 3, timeout=20).step == 3
            half.send(whole[5:])
            assert not REPLY_HEAD.unpack_from(half.recv(1 << 16))[1]


def test_idle_strangers_cannot_use_up_the_connections(env):
    strangers = [dial(env) for _ in range(MAX_CONNECTIONS + 5)]
    assert next(env.frames()).step == 0
    for peer in strangers:
        peer.close()


def test_damaged_requests_harm_only_their_own_connection(env):
    rng, good = random.Random(0), observe(env, "PNG")
    for _ in range(300):
        damaged = bytearray(good)
        for _ in range(rng.randint(1, 3)):
            damaged[rng.choice([rng.randrange(14), -rng.randint(1, 4)])] = rng.randrange(256)
        with dial(env) as peer:
            peer.send(damaged)
            peer.shutdown(socket.SHUT_WR)
            peer.recv(1 << 16)
    assert env.tick({}).step == 1


def test_all_connections_together_have_one_limit_of_shared_memory(monkeypatch):
    monkeypatch.setattr(slots, "MAX_SHARED_BYTES", 5000)
    connections = [slots.SlotPool(lambda: sum(each.size for each in connections)) for _ in range(3)]
    taken = [each.take((40, 50), image_pb2.PIXEL_TYPE_GREY, False) for each in connections]
    assert [slot is not None for slot in taken] == [True, True, False]
    for each in connections:
        each.close()
