"""Serves on an address that is no loopback, within a network namespace made for it."""

import json
import os
import subprocess

import pytest

import harness_rpc
from benchmarks.enclosure import ENCLOSED
from tests.remote.support import TOKEN, serving

HOST = "192.0.2.1"


def plays(address):
    with harness_rpc.connect(address, TOKEN, transport="grpc") as worker:
        return harness_rpc.attach(worker.reset().attachment()).tick({}).executed


def main():
    assert os.environ[ENCLOSED]
    os.environ["PATH"] += ":/usr/sbin"
    subprocess.run(["ip", "address", "add", HOST, "dev", "lo"], check=True)

    with serving("--host", HOST) as (_, line), serving("--host", HOST, "--http") as (_, http):
        assert json.loads(line)["fingerprint"] == json.loads(http)["fingerprint"]
        assert plays(line)
        with pytest.raises(harness_rpc.Unreachable, match="no known authority"):
            plays(json.loads(line)["address"])

    with serving("--host", HOST, "--plaintext") as (_, line):
        place = "{}:{}".format(*json.loads(line)["address"])
        assert plays(line) and plays(f"plaintext://{place}")
        with pytest.raises(harness_rpc.Unreachable, match=r"sent no token.*plaintext://"):
            plays(place)


if __name__ == "__main__":
    main()
