"""Every interface, at three sizes

One step of a game whose squares drift across a photograph, until the caller holds its image and
its state, a list of numbers. Each interface gives its own default: an array, or a PNG file, whose
bytes are not decoded. The first image of each is checked. MCP's step is the tool `wait`, with the
episode being recorded and the image at full size. The game's own time is in every figure.
The two floors run it in this process, and then copy its image or encode it as we do.

A command is timed from its start to its exit, with its bytecode cached.
"""

import asyncio
import base64
import io
import os
import subprocess
import sys
import tempfile
from contextlib import AsyncExitStack, closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from time import perf_counter

import grpc
import msgspec
import numpy as np
import pybase64
from mcp import Client, StdioServerParameters
from PIL import Image

import harness_rpc
from benchmarks import children
from benchmarks.contenders.sprites import Sprites
from benchmarks.options import Options
from benchmarks.report import Table, with_spread
from benchmarks.served import served
from harness_rpc import aio
from harness_rpc.adapters.gymnasium import WorkerEnv
from harness_rpc.frames import encode_png
from harness_rpc.latency.sampling import Timing, turns
from harness_rpc.wire.rpcs import RPCS

FACTORY = "benchmarks.contenders.sprites:Sprites"
COMMANDS = [
    "--help",
    "list",
    "run fakegame --dry-run",
    "run fakegame --agent idle",
    "report runs/fakegame",
]
# The game's options, and the steps of a round.
SIZES = {
    "200×150, 10 numbers": ({"width": 200, "height": 150, "numbers": 10}, 60),
    "1024×768, 300 numbers": ({"width": 1024, "height": 768, "numbers": 300}, 12),
    "3238×2429, 3,000 numbers": ({"width": 3238, "height": 2429, "numbers": 3000}, 3),
}


def floor(png):
    async def start(stack, size, folder):
        game = Sprites(**size)
        game.reset()
        copy = np.empty_like(game.screen)

        async def step():
            game.tick({})
            if png:
                return encode_png(game.screen), game.state()
            copy[:] = game.screen
            return copy, game.state()

        return step

    return start


def client(transport, asynchronous):
    async def start(stack, size, folder):
        launch = aio.launch if asynchronous else harness_rpc.launch
        worker = launch(factory=FACTORY, options=size, transport=transport)
        if asynchronous:
            env = await (await stack.enter_async_context(worker)).reset()
        else:
            env = stack.enter_context(worker).reset()

        async def step():
            result = env.tick({}, observe=True)
            result = await result if asynchronous else result
            return result.images["screen"], result.state

        return step

    return start


async def gymnasium(stack, size, folder):
    env = stack.enter_context(WorkerEnv(factory=FACTORY, options=size, state=["readings"]))
    env.reset()
    action = {name: np.zeros(space.shape, space.dtype) for name, space in env.action_space.items()}

    async def step():
        observation = env.step(action)[0]
        return observation["screen"], observation["readings"]

    return step


async def stub(stack, size, folder):
    worker = stack.enter_context(served(*bench_in(folder), tls=False))
    metadata = [("authorization", f"Bearer {worker.token}")]
    unlimited = [("grpc.max_receive_message_length", -1)]
    channel = stack.enter_context(grpc.insecure_channel(f"127.0.0.1:{worker.port}", unlimited))
    reset, tick = (
        channel.unary_unary(rpc.path, rpc.request.SerializeToString, rpc.response.FromString)
        for rpc in (RPCS["reset"], RPCS["tick"])
    )
    episode = reset(RPCS["reset"].request(), metadata=metadata).episode
    episode_id = episode.observation.header.episode_id
    request = RPCS["tick"].request(episode_id=episode_id, command={"game": {}}, images={})

    async def step():
        observation = tick(request, metadata=metadata).observation
        request.step = observation.header.step
        return observation.images[0].png, msgspec.json.decode(observation.state_json)

    return step


async def http(stack, size, folder):
    worker = stack.enter_context(served(*bench_in(folder), "--http", tls=False))
    link = stack.enter_context(closing(HTTPConnection("127.0.0.1", worker.port)))

    def ask(method, **arguments):
        body = msgspec.json.encode({"method": method, "arguments": arguments})
        link.request("POST", "/rpc", body, {"Authorization": f"Bearer {worker.token}"})
        return msgspec.json.decode(link.getresponse().read())["result"]

    tick = {"episode_id": ask("reset")["episode_id"], "step": 0, "command": {}}

    async def step():
        result = ask("call", name="tick", arguments=tick | {"cameras": ["screen"]})
        tick["step"] += 1
        url = result["observation"]["images"]["screen"]
        return pybase64.b64decode(url.partition(",")[2]), result["state"]

    return step


async def mcp(stack, size, folder):
    flags = ["--format=png", "--max-side=4096", f"--output={folder}/runs"]
    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", "harness_rpc", "mcp", *bench_in(folder), *flags],
        env=os.environ | {"PYTHONPATH": str(children.ROOT)},
    )
    session = await stack.enter_async_context(Client(server))

    async def step():
        text, picture = (await session.call_tool("wait", {"seconds": 0.05})).content
        return base64.b64decode(picture.data), text.text

    return step


INTERFACES = {
    "floor: one copy": floor(png=False),
    "Python, lane": client("auto", False),
    "asyncio, lane": client("auto", True),
    "Gymnasium, lane": gymnasium,
    "Python, gRPC": client("grpc", False),
    "asyncio, gRPC": client("grpc", True),
    "floor: one PNG": floor(png=True),
    "gRPC stub, PNG": stub,
    "HTTP, PNG": http,
    "MCP, PNG": mcp,
}


def bench_in(folder):
    return str(folder / "bench.toml"), "--options", str(folder / "options.toml")


async def race(names, size, rounds, count):
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "options.toml").write_text("".join(f"{k} = {v}\n" for k, v in size.items()))
        (folder / "bench.toml").write_text(
            f'name = "sprites"\nsummary = ""\nkind = "game"\nfactory = "{FACTORY}"\n'
        )
        expected, _ = await (await floor(png=False)(stack, size, folder))()
        steps = {name: await INTERFACES[name](stack, size, folder) for name in names}
        for name, step in steps.items():
            picture, _ = await step()
            picture = Image.open(io.BytesIO(picture)) if isinstance(picture, bytes) else picture
            assert np.array_equal(picture, expected), name
        timings = {name: Timing() for name in names}
        for name in turns(names, rounds):
            stamps = []
            for _ in range(count + 1):  # the first step wakes both ends, and is not timed
                await steps[name]()
                stamps.append(perf_counter())
            timings[name].add_round(np.diff(stamps).tolist())
        return timings


def command_times(options):
    with tempfile.TemporaryDirectory() as folder:

        def python(*words):
            subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, check=True)

        harness = partial(python, "-m", "harness_rpc")
        harness("run", "fakegame")
        calls = {f"`harness {line}`": partial(harness, *line.split()) for line in COMMANDS}
        return options.sample({"`python -c pass`": partial(python, "-c", "pass"), **calls}, 1)


def run(options: Options):
    names = options.contenders(INTERFACES)
    times = [
        asyncio.run(race(names, size, options.rounds(), options.count(count)))
        for size, count in SIZES.values()
    ]
    rows = [[name, *(with_spread(each[name]) for each in times)] for name in names]
    yield Table(["Interface", *SIZES], rows, "A step:", section="interfaces")
    commands = command_times(options)
    yield Table(["Command", "Time"], [[name, with_spread(t)] for name, t in commands.items()])
