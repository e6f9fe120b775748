"""Stand-in devices: the tests need no GPU."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from harness_rpc.errors import ConfigError
from harness_rpc.isolation.containers import Container
from harness_rpc.isolation.engines import Engine
from harness_rpc.isolation.gpus import choose_gpus
from harness_rpc.isolation.policy import Policy

# Like NVIDIA's library, it makes the missing device file when it is first used.
DRIVER = '#include <stdio.h>\nint cuInit(int flags) { return !fopen("/dev/nvidia-uvm", "w"); }'
WORLD = """
import asyncio, os
from harness_rpc.worlds import run_agent
command = ["sh", "-c", "echo /dev/nvidia* $CUDA_VISIBLE_DEVICES > seen"]
asyncio.run(run_agent(command=command, workspace=".", logs_dir="logs"))
"""


@pytest.mark.parametrize(
    ("visible", "wanted", "chosen"),
    [
        (None, [3, " gpu-8f6e", "MIG-GPU-8f6e/1/0"], (3, "GPU-8f6e", "MIG-GPU-8f6e/1/0")),
        ("4,5", ["1", "0"], (5, 4)),
        ("GPU-aa11,MIG-bb22", [1, "GPU-aa"], ("MIG-bb22", "GPU-aa11")),
        ("4,5", [4], "CUDA_VISIBLE_DEVICES=4,5 allows 2"),
        ("4,-1,5", [1], "allows 1"),
        ("", [0], "allows 0"),
        ("GPU-aa11", ["GPU-cc33"], "allows 1"),
        ("GPU-aa11", [0, "GPU-aa11"], "twice"),
        (None, ["cuda:0"], "give numbers"),
    ],
)
def test_gpus_are_chosen_among_the_visible_ones(monkeypatch, visible, wanted, chosen):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    if isinstance(chosen, str):
        with pytest.raises(ConfigError, match=chosen):
            choose_gpus(wanted)
    else:
        assert choose_gpus(wanted) == chosen


def test_a_worlds_agent_gets_the_devices_also_one_that_is_made_at_first_use(tmp_path):
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(compiler, input=DRIVER, text=True, check=True)
    host = ["bwrap", "--dev-bind", "/", "/", "--dev", "/dev"]
    for name in ("/dev/nvidiactl", "/dev/nvidia0"):
        host += ["--dev-bind", os.devnull, name]
    env = os.environ | {"LD_LIBRARY_PATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": "0"}
    subprocess.run([*host, sys.executable, "-c", WORLD], cwd=tmp_path, env=env, check=True)
    assert (tmp_path / "seen").read_text() == "/dev/nvidia-uvm /dev/nvidia0 /dev/nvidiactl 0\n"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("docker", ['--gpus="device=4,GPU-aa11"']),
        ("podman", ["--device=nvidia.com/gpu=4", "--device=nvidia.com/gpu=GPU-aa11"]),
    ],
)
def test_each_engine_is_asked_for_the_slots_devices(tmp_path, monkeypatch, name, options):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,GPU-aa11")
    (tmp_path / name).write_text('#!/bin/sh\n[ "$1" = run ] && printf "%s\\n" "$@"')
    (tmp_path / name).chmod(0o755)
    engine, said = Engine(str(tmp_path / name), frozenset(), Path()), bytearray()
    Container(engine, "image", (), (), Policy(readable=(), gpus=True)).run(
        said.extend, 30, threading.Event()
    )
    assert [word for word in said.decode().split() if "gpu" in word.lower()] == options
