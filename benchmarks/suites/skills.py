"""Skills and MCP

Each skill runs beside a bare handle that sends the same commands, made in advance, and makes the
same calls, over the local lane. The workers are `fakegame`, `arm` and the desktop that
`harness new` writes, which does no work of its own and so is the hardest case.

A screenshot through MCP is timed in the SDK's own client, from the call to the image as base64,
with `harness mcp` and the worker in processes of their own, and the episode being recorded.
Images keep their full size, and each is a new frame. The baseline is Pillow's PNG at its defaults
and base64, with no worker and no transport at all. The server's start is timed from its command
to the list of tools, beside a Python that only imports the SDK.
"""

import asyncio
import base64
import io
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
from mcp import Client, StdioServerParameters
from PIL import Image

import harness_rpc
from benchmarks import scenes
from benchmarks.options import Options
from benchmarks.report import Table, Target, duration, size, targets
from benchmarks.sampling import Timing, turns
from harness_rpc.packages.scaffold import new_package
from harness_rpc.skills import Desktop, Game, Robot


def game_cases(env):
    game, still = Game(env), {"keys": ["s"]}
    turning = [{"keys": ["s"], "dx": 1, "dy": 0}] * 10
    steered = {"keys": ["s"], "dx": 1}

    def drive():
        env.observe()
        for _ in range(10):
            env.tick(steered, observe=True)

    return {
        "game: `hold` for 10 periods": (
            lambda: game.hold("s", 0.5),
            lambda: env.ticks([still] * 10),
        ),
        "game: `hold` with a turn": (lambda: game.hold("s", 0.5, 10), lambda: env.ticks(turning)),
        "game: `tap`": (lambda: game.tap("s"), lambda: env.ticks([still, {}])),
        "game: `tick`": (lambda: game.tick(still), lambda: env.tick(still)),
        "game: `drive`, two channels": (
            lambda: game.drive(0.5, steer=lambda view: {"dx": 1}, throttle=lambda view: still),
            drive,
        ),
    }


def desktop_cases(env):
    desktop, label = Desktop(env), env.elements()["elements"][0]["name"]
    point = {"type": "click", "x": 5, "y": 5, "button": "left", "count": 1, "settle_ms": 1000}
    select = {"type": "act", "element": "e1", "action": "select", "settle_ms": 1000}

    def act():
        env.elements(text=label, limit=20_000, include_hidden=False)
        env.tick(select)

    return {
        "desktop: `click_at`": (lambda: desktop.click_at(5, 5), lambda: env.tick(point)),
        "desktop: `act` on a text": (lambda: desktop.act(label, "select"), act),
    }


def robot_cases(env):
    robot = Robot(env)
    here = robot.pose()
    there = here + np.array([0, 0.1, 0, 0, 0, 0, 0])
    pauses = {}

    def skill():
        for number, goal in enumerate((there, here)):
            pauses[number] = -env.step + robot.move_straight(goal).step

    def bare():
        for number, goal in enumerate((there, here)):
            path = env.plan(pose=goal, straight=True)["waypoints"]
            env.ticks(path + path[-1:] * (pauses[number] - len(path)))

    return {"robot: `move_straight` there and back": (skill, bare)}


def race(worker, make_cases, name, seconds):
    """In turns, in short episodes, which neither a wreck nor a step limit ends."""
    timings, end = (Timing(), Timing()), perf_counter() + seconds
    while perf_counter() < end:
        case = make_cases(worker.reset())[name]
        case[0]()  # what a skill does only once
        for side in (0, 1, 1, 0) if len(timings[0].samples) % 4 else (1, 0, 0, 1):
            start = perf_counter()
            case[side]()
            timings[side].samples.append(perf_counter() - start)
    return [timing.p50 for timing in timings]


def skill_times(folder, seconds):
    dialog = new_package("dialog", "desktop", folder) / "benches/dialog/bench.toml"
    times = {}
    for bench, cases in (
        ("fakegame", game_cases),
        (str(dialog), desktop_cases),
        ("arm", robot_cases),
    ):
        with harness_rpc.launch(bench) as worker:
            for name in cases(worker.reset()):
                times[name] = race(worker, cases, name, seconds)
    return times


def pillow_png(frame):
    file = io.BytesIO()
    Image.fromarray(frame).save(file, "PNG")
    return base64.b64encode(file.getvalue())


async def screenshot_times(folder, scene, seconds):
    """By contender: its timing and the size of its last image."""
    (bench := folder / "bench.toml").write_text(
        'name = "replay"\nsummary = ""\nkind = "game"\n'
        'factory = "benchmarks.contenders.replay_worker:ReplayWorker"\n'
    )
    frames = itertools.cycle(scenes.load(scene))

    def client(format):
        flags = {"task": scene, "format": format, "max-side": 4096, "output": folder / "runs"}
        words = ["-m", "harness_rpc", "mcp", str(bench), *(f"--{k}={v}" for k, v in flags.items())]
        variables = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
        return Client(StdioServerParameters(command=sys.executable, args=words, env=variables))

    async def take(through):
        if through:
            await through.call_tool("wait", {"seconds": 0})
        start = perf_counter()
        if through:
            data = (await through.call_tool("screenshot")).content[1].data
        else:
            data = pillow_png(next(frames))
        return perf_counter() - start, len(data)

    async with client("png") as png, client("jpeg") as jpeg:
        contenders = {"MCP, PNG": png, "MCP, JPEG": jpeg, "Pillow PNG alone": None}
        timings, sizes = {name: Timing() for name in contenders}, {}
        for name in turns(contenders):
            end = perf_counter() + seconds / 5
            while perf_counter() < end:
                taken, sizes[name] = await take(contenders[name])
                timings[name].samples.append(taken)
    return {name: (timings[name], sizes[name]) for name in contenders}


async def start_times(folder):
    start = perf_counter()
    subprocess.run([sys.executable, "-c", "import mcp, os; os._exit(0)"], check=True)
    imported = perf_counter()
    words = ["-m", "harness_rpc", "mcp", "fakegame", f"--output={folder / 'runs'}"]
    server = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))
    async with Client(server) as client:
        await client.list_tools()
        return perf_counter() - imported, imported - start


def run(options: Options):
    with tempfile.TemporaryDirectory() as scratch:
        skills = skill_times(Path(scratch), options.seconds(1))
        starts = np.median([asyncio.run(start_times(Path(scratch))) for _ in range(2)], axis=0)
        shots = {
            scene: asyncio.run(screenshot_times(Path(scratch), scene, options.seconds(0.8)))
            for scene in options.scenes(("doom", "web", "desktop"))
        }
    yield Table(
        ["Skill", "Median", "Bare handle"],
        [[name, *map(duration, pair)] for name, pair in skills.items()],
    )
    yield Table(
        ["Scene", "Screenshot", "p50", "p99", "Size"],
        [
            [scene, name, duration(timing.p50), duration(timing.p99), size(count)]
            for scene, each in shots.items()
            for name, (timing, count) in each.items()
        ],
    )
    yield Table(
        ["Start", "Median", "Importing the SDK"],
        [["`harness mcp fakegame`", *map(duration, starts)]],
    )
    costs = [Target(name, "bare handle", a / b, at_most=1.1) for name, (a, b) in skills.items()]
    speeds = [
        Target(
            f"PNG through MCP, {scene}",
            "Pillow PNG alone",
            each["Pillow PNG alone"][0].p50 / each["MCP, PNG"][0].p50,
            at_least=3,
        )
        for scene, each in shots.items()
    ]
    yield targets(costs + speeds)
