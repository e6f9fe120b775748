import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import grpc

import harness_rpc
from harness_rpc.v1 import common_pb2
from harness_rpc.wire.rpcs import RPCS

ROOT = Path(__file__).parents[2]
PROBE = "tests.protocol.probe:Probe"
HARNESS = [sys.executable, "-m", "harness_rpc"]


def launch(name="Probe", transport="auto", env=None, **options):
    return harness_rpc.launch(
        factory=f"tests.protocol.probe:{name}", options=options, transport=transport, env=env
    )


@contextmanager
def served(*arguments, cwd=ROOT, **variables):
    """Runs `harness serve`, and gives the process and its address."""
    with subprocess.Popen(
        [*HARNESS, "serve", "--port", "0", "--exit-with-stdin", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=cwd,
        env=os.environ | variables,
    ) as process:
        host, port = json.loads(process.stdout.readline())["address"]
        yield process, f"{host}:{port}"


class Stub:
    """Calls as a generated stub would, with none of our client's logic."""

    def __init__(self, address, token=None):
        self.channel = grpc.insecure_channel(address, [("grpc.max_receive_message_length", -1)])
        self.token = token

    def __getattr__(self, name):
        rpc = RPCS[name]

        def call(request=None, **fields):
            if request is None:
                request = rpc.request(**fields).SerializeToString()
            metadata = [] if self.token is None else [("authorization", f"Bearer {self.token}")]
            if name == "control":
                stream = self.channel.stream_stream(rpc.path, None, rpc.response.FromString)
                return next(stream(iter([request]), metadata=metadata))
            shape = self.channel.unary_stream if name == "watch" else self.channel.unary_unary
            return shape(rpc.path, None, rpc.response.FromString)(request, metadata=metadata)

        return call


def refusal(call, *arguments, **fields):
    """The status and the typed code with which a stub's call fails."""
    try:
        reply = call(*arguments, **fields)
        if isinstance(reply, grpc.Call):
            next(reply)
    except grpc.RpcError as error:
        detail = dict(error.trailing_metadata()).get("harness-error-bin", b"")
        code = common_pb2.ErrorCode.Name(common_pb2.Error.FromString(detail).code)
        return error.code().name, code.removeprefix("ERROR_CODE_")
    return None


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)
