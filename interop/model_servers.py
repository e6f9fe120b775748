"""The model loop against real servers with small real models, which need not win.

It needs llama.cpp's `llama-server` on the PATH, as conda-forge's package `llama.cpp` has it.
"""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import harness_rpc
from harness_rpc import ConfigError, runner
from harness_rpc.adapters.model import ModelAgent
from harness_rpc.packages import Experiment
from harness_rpc.packages.experiment import ModelOptions
from interop._gguf import convert

REQUIREMENTS = (".[model]", "gguf", "torch==2.13.0", "transformers[serving]", "trl")

TEXT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
VISION_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
# The text model's own template has no tools. This one has, and the same special tokens.
TEMPLATE = files("trl") / "chat_templates" / "qwen2_5.jinja"
KEY = "a-key-for-this-check"


@contextlib.contextmanager
def serving(*command: object) -> Iterator[None]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [*map(str, command), "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not is_healthy(port):
                assert server.poll() is None, f"this failed: {' '.join(words)}"
                time.sleep(0.5)
            os.environ.update(OPENAI_BASE_URL=f"http://127.0.0.1:{port}/v1", OPENAI_API_KEY=KEY)
            yield
        finally:
            server.terminate()


def is_healthy(port: int) -> bool:
    with contextlib.suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
        return True
    return False


def run(folder: Path, model: str, **options: object) -> tuple[dict, str]:
    """One episode of `harness run`: its summary and its report."""
    agent = f"model:openai-chat:{model}"
    experiment = Experiment(name="x", bench="fakegame", agent=agent, model=ModelOptions(**options))
    report = runner.render(runner.run(experiment, output=folder))
    summary = json.loads((folder / "play/seed-0/summary.json").read_text())
    print(f"{model}: {summary['ending']}; {summary['usage']}")
    assert summary["status"] == "scored", summary["error"]
    return summary, report


def refusal(env: harness_rpc.Env, **options: object) -> str:
    try:
        ModelAgent("openai-chat:small", **options)(env)
    except ConfigError as error:
        return str(error)
    raise AssertionError("the request was not refused")


def check_llama_cpp(folder: Path) -> None:
    server = shutil.which("llama-server") or sys.exit("llama-server is not on the PATH")
    convert(TEXT_MODEL, weights := folder / "model.gguf")
    options = ["--ctx-size", 768, "--parallel", 1, "--threads", 1, "--api-key", KEY]
    with (
        serving(server, "--model", weights, "--jinja", "--chat-template-file", TEMPLATE, *options),
        harness_rpc.launch("fakegame") as worker,
    ):
        assert "images = false" in refusal(worker.reset())
        agent = ModelAgent("openai-chat:small", images=False, settings={"max_tokens": 1})
        transcript = agent(worker.reset())  # with every tool, the prompt alone is too long
        assert transcript[-1]["reason"] == "context_full", transcript[2:]
        settings = {"temperature": 0, "max_tokens": 64, "tool_choice": "required"}
        # So small a model begins a call only if it is nudged.
        settings |= {"logit_bias": {"<": 6, "wait": 6}, "parallel_tool_calls": False}
        summary, _ = run(
            folder / "text", "small", images=False, tools=("wait",), max_calls=3, settings=settings
        )
        assert summary["steps"] > 0  # a call ran, and the template took its result:
        assert summary["usage"]["calls"] > 1
        assert summary["usage"]["cache_read_tokens"] > 0
        os.environ["OPENAI_API_KEY"] = "another"
        assert "check the key" in refusal(worker.reset(), images=False)


def check_transformers(folder: Path) -> None:
    with serving(Path(sys.executable).with_name("transformers"), "serve", VISION_MODEL):
        summary, report = run(folder / "vision", VISION_MODEL, settings={"max_tokens": 8})
    assert summary["usage"]["input_tokens"] > 0
    assert "called no tool in any episode" in report  # its chat template has no tools


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check_llama_cpp(Path(scratch))
        check_transformers(Path(scratch))
