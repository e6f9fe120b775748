import asyncio
import base64
import json
import logging
import traceback
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, quote_plus

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import BaseModel, ValidationError

from harness_rpc import ConfigError, packages
from harness_rpc.worlds import (
    Agent,
    AgentConfig,
    BaseWorld,
    Observation,
    RunConfig,
    Secret,
    StepLimit,
    StepResult,
    WorldError,
    WorldTimeout,
    get_registered_worlds,
    get_world,
    register_world,
)
from harness_rpc.worlds.masking import MaskedStream, SecretMask
from tests.worlds import rig

KEY = 'k3y/"of"+the-test'


class Counting(RunConfig):
    until: int = 2
    helper: Annotated[AgentConfig | None, Agent("Helps")] = None
    api_key: Annotated[str | None, Secret("Opens the API")] = None


class Counter(BaseWorld[Counting]):
    def __init__(self, on_step=None):
        self.events, self.on_step = [], on_step

    async def reset(self):
        self.events.append("reset")
        return Observation(data={"count": 0})

    async def step(self):
        self.events.append("step")
        extra = await self.on_step(self) if self.on_step else {}
        count = self.events.count("step")
        return StepResult(Observation({"count": count}), count == self.config.until, extra)

    async def close(self):
        self.events.append("close")


def test_a_world_resets_steps_until_done_and_closes():
    world = Counter()
    result = asyncio.run(world.run(Counting(until=2)))
    assert world.events == ["reset", "step", "step", "close"]
    assert result.done and result.observation.data == {"count": 2}
    *inner, whole = rig.spans(world.output_dir)
    assert [each["name"] for each in inner] == world.events
    assert {each["parent"] for each in inner} == {whole["id"]}
    assert json.loads((world.output_dir / "heartbeat.json").read_text())["ended"]


async def raises(world):
    raise KeyError("lost")


async def hangs(world):
    await asyncio.Event().wait()


async def is_interrupted(world):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("on_step", "limits", "error"),
    [
        (raises, {}, KeyError),
        (is_interrupted, {}, KeyboardInterrupt),
        (hangs, {"max_seconds": 0.05}, WorldTimeout),
        (None, {"max_seconds": 0.05}, WorldTimeout),
        (None, {"max_steps": 3}, StepLimit),
    ],
)
def test_a_world_closes_however_it_ends(on_step, limits, error):
    world = Counter(on_step)
    with pytest.raises(error):
        asyncio.run(world.run({"until": -1}, **limits))
    assert world.events[-1] == "close" and world.events.count("close") == 1
    assert rig.spans(world.output_dir)[-1]["error"].startswith(error.__name__)
    assert world.steps_taken == limits.get("max_steps", world.steps_taken)


def test_a_failing_close_does_not_hide_the_first_error():
    class Clumsy(Counter):
        async def close(self):
            raise OSError("stuck")

    with pytest.raises(KeyError):
        asyncio.run(Clumsy(raises).run({}))
    with pytest.raises(OSError, match="stuck"):
        asyncio.run(Clumsy().run({}))


def test_a_wrong_config_names_each_wrong_field_and_no_value():
    wrong = {"until": "soon", "untill": 1, "api_key": [KEY], "helper": {"imag": "x"}}
    with pytest.raises(ConfigError) as caught:
        asyncio.run(Counter().run(wrong))
    text = "".join(traceback.format_exception(caught.value))
    for part in ("'until': should", "'untill' (did you mean 'until'?)", "'api_key'", "'image'?"):
        assert part in text
    with pytest.raises(ValidationError) as direct:
        Counting(**wrong)
    assert "k3y" not in text + str(direct.value) and "\n" not in str(caught.value)


def test_the_schema_lists_agents_and_secrets():
    schema = Counter.get_schema()
    assert schema["agents"] == [{"name": "helper", "description": "Helps", "required": False}]
    assert [each["name"] for each in schema["secrets"]] == ["api_key"]
    assert schema["properties"]["until"]["type"] == "integer"


def test_secrets_are_gathered_and_may_come_from_variables(monkeypatch):
    monkeypatch.setenv("SOME_KEY", KEY)
    config = Counting(api_key={"env": "SOME_KEY"}, all_secrets={"other": "k3y-two"})
    assert config.all_secrets == {"api_key": KEY, "other": "k3y-two"}
    shown = [repr(config), str(config), repr(config.all_secrets), config.model_dump_json()]
    assert "k3y" not in "".join(shown)
    with pytest.raises(ValidationError, match="UNSET_KEY is not set"):
        Counting(api_key={"env": "UNSET_KEY"})


def test_a_marker_counts_inside_a_union_and_is_refused_in_a_nested_model():
    class Loose(RunConfig):
        key: Annotated[str, Secret()] | None = None

    class Inner(BaseModel):
        key: Annotated[str, Secret()]

    assert Loose(key=KEY).all_secrets == {"key": KEY}
    with pytest.raises(ConfigError, match=r"Outer\.inner"):

        class Outer(RunConfig):
            inner: list[Inner]


def test_no_secret_reaches_a_log_a_span_or_an_error(caplog, monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    caplog.set_level(logging.DEBUG, "harness_rpc.worlds")

    async def careless(world):
        world.logger.info("using %s, %r and %s", KEY, KEY, json.dumps(KEY))
        if world.steps_taken:
            raise RuntimeError("refused") from OSError(2, "no such file", KEY)
        return {"key": KEY, "path": Path(KEY)}

    world = Counter(careless)
    with pytest.raises(WorldError, match="RuntimeError: refused") as caught:
        asyncio.run(world.run({"api_key": KEY}))
    exported = exporter.get_finished_spans()
    assert [each.name for each in exported] == ["reset", "step", "step", "close", "world"]
    assert exported[1].parent.span_id == exported[-1].context.span_id
    assert not exported[2].status.is_ok and "using ***" in caplog.text
    places = [
        rig.all_text(world.output_dir),
        caplog.text,
        *traceback.format_exception(caught.value),
    ]
    assert "k3y" not in "".join([*places, *(each.to_json() for each in exported)])


@pytest.mark.parametrize("size", [1, 7, 70_001])
def test_a_secret_is_masked_wherever_a_stream_is_cut(size):
    text, pieces = (b"x" * (size - 1) + KEY.encode()) * 20, []
    stream = MaskedStream(SecretMask([KEY, KEY[:6]]), pieces.append)
    for start in range(0, len(text), size):
        stream.write(text[start : start + size])
    stream.close()
    assert b"".join(pieces) == (b"x" * (size - 1) + b"***") * 20


@pytest.mark.parametrize(
    "spell",
    [
        base64.b64encode,
        base64.urlsafe_b64encode,
        lambda key: base64.encodebytes(key + b"\n"),
        lambda key: base64.b64encode(b"user:" + key),
        lambda key: base64.b64encode(b"bob:" + key + b"@"),
        lambda key: quote(key).encode(),
        lambda key: quote_plus(key).encode(),
        lambda key: json.dumps(key.decode(), ensure_ascii=False).encode(),
        lambda key: repr(key).encode(),
    ],
)
def test_a_secret_is_masked_in_each_usual_spelling(spell):
    key = f"{KEY} ???>>>é" * 4
    assert len(SecretMask([key]).bytes(spell(key.encode()))) < 20


WORLD = """
from harness_rpc.worlds import BaseWorld, RunConfig, register_world

@register_world("{0}")
class Mine(BaseWorld[RunConfig]):
    pass
"""


def test_worlds_are_found_when_registered_installed_or_entry_points(tmp_path, monkeypatch, caplog):
    register_world("counter")(type("Named", (Counter,), {}))
    package = {
        "package.toml": '[package]\nname = "extra"\nversion = "1"\nsummary = "A world"',
        "worlds/packaged/world.toml": 'factory = "packaged_world:Mine"',
        "worlds/broken/world.toml": 'factory = "absent_world:Mine"',
        "packaged_world.py": WORLD.format("packaged"),
    }
    packages.install([str(rig.write(tmp_path / "extra", package))])
    site = {
        "wheeled-1.dist-info/METADATA": "Name: wheeled\nVersion: 1",
        "wheeled-1.dist-info/entry_points.txt": "[harness_rpc.worlds]\nwheeled = wheeled_world",
        "wheeled_world.py": WORLD.format("wheeled"),
    }
    monkeypatch.syspath_prepend(rig.write(tmp_path / "site", site))
    names = {name: world.name for name, world in get_registered_worlds().items()}
    assert names == {name: name for name in ("code", "counter", "harbor", "packaged", "wheeled")}
    assert "'broken' is broken" in caplog.text
    with pytest.raises(ConfigError, match="did you mean 'code'"):
        get_world("Code")
