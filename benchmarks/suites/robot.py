"""Robots and Gymnasium

**Control loop.** The bench `arm` runs by the clock at 500 Hz and sways all six joints, with all six
checks on, physics and the task's judge. A period is missed when no command came in it. The same
loop with no worker, which only sleeps until each period, shows what the machine itself misses.

**Two cameras.** A tick of `arm` that returns two 640x480 colour pictures, drawn in software, beside
a plain loop that steps the same model and draws with `mujoco.Renderer` in the agent's process.

**Vector environments.** Random play of `ALE/Pong-v5`, with whole RGB frames. Each contender gets
the same seeds and actions, and their frames and rewards must first agree. "Bare" steps the same
simulators in one process per core, with no messages and no frame moved: a contender's cost is its
time a step above that. `AsyncVectorEnv` has shared memory, and is timed with and without its copy
of the batch; the faster counts. Ours always returns a new batch, and has a process for each core.

**Large observations.** Four environments that do nothing but return a `Dict` of a stack of four
84x84 pictures, 100,000 floats and three more.

**Planning.** `ik` and a straight `plan` of `arm` through its handle, alone and with 500 more cubes.
"""

import multiprocessing
import os
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from functools import partial
from itertools import cycle
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv

import harness_rpc
from benchmarks.options import Options
from benchmarks.report import Table, Target, duration, figure, targets
from benchmarks.sampling import Timing, interleave, turns

HZ = 500
GAME = "ale_py:ALE/Pong-v5"
STEPS_A_BLOCK = {2: 100, 16: 15}


def arm_with(folder, *changes):
    """The arm's embodiment, with some of its text replaced."""
    from harness_workers.arm.worker import EMBODIMENT

    text = EMBODIMENT.read_text().replace("step_limit = 600", "")
    for old, new in (('"arm.xml"', f'"{EMBODIMENT.with_name("arm.xml")}"'), *changes):
        assert old in text
        text = text.replace(old, new)
    path = Path(folder, "embodiment.toml")
    path.write_text(text)
    return path


def sway(home, hz):
    """One second of targets that ends where it starts."""
    wave = 0.1 * np.sin(np.linspace(0, 2 * np.pi, hz, endpoint=False))
    return cycle(np.array(home) + np.outer(wave, [1, 1, 1, 1, 1, 1, 0]))


def control_loop(folder, seconds):
    def ticked(pace):
        embodiment = arm_with(folder, ("control_hz = 20", f"{pace} = {HZ}"))
        with harness_rpc.launch("arm", embodiment=embodiment) as worker:
            env = worker.reset("stack")
            commands, stamps, missed = sway(env.profile()["home"], HZ), [], 0
            for _ in range(round(HZ * seconds) + 1):
                result = env.tick(next(commands))
                assert result.executed
                missed += result.missed_periods if stamps else 0
                stamps.append(time.perf_counter())
        return np.diff(stamps), missed

    def slept():
        start, stamps, missed, period = time.perf_counter(), [], 0, 0
        while len(stamps) <= HZ * seconds:
            period += 1
            time.sleep(max(start + period / HZ - time.perf_counter(), 0))
            stamps.append(time.perf_counter())
            late = int((stamps[-1] - start) * HZ) - period
            missed, period = missed + late, period + late
        return np.diff(stamps), missed

    loops = {
        "By the clock": ticked("max_hz"),
        "Only sleeping": slept(),
        "Stepped, flat out": ticked("control_hz"),
    }
    rows = []
    for name, (gaps, missed) in loops.items():
        timing = Timing(gaps.tolist())
        rate = f"{1 / gaps.mean():,.1f} Hz"
        rows.append([name, rate, duration(timing.p50), duration(timing.p99), f"{missed}"])
    columns = [f"{round(HZ * seconds):,} ticks", "Rate", "Period p50", "p99", "Missed periods"]
    held = 1 / loops["By the clock"][0].mean() / HZ
    return Table(columns, rows), Target("Control loop's rate", f"{HZ} Hz", held, at_least=0.99)


def two_cameras(folder, seconds):
    os.environ.setdefault("MUJOCO_GL", "egl")
    import mujoco
    import mujoco.egl
    from mujoco.rendering.classic import gl_context

    from harness_workers.arm.worker import EMBODIMENT

    gl_context.GLContext = mujoco.egl.GLContext  # another suite may have imported MuJoCo first
    cameras = ["front", "wrist"]
    embodiment = arm_with(folder, ("wrist = [320, 240]", "wrist = [640, 480]"))
    model = mujoco.MjModel.from_xml_path(str(EMBODIMENT.with_name("arm.xml")))
    model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
    data = mujoco.MjData(model)
    with (
        harness_rpc.launch("arm", embodiment=embodiment, options={"graphics": "fast"}) as worker,
        mujoco.Renderer(model, 480, 640) as renderer,
    ):
        env = worker.reset("stack")
        home = env.profile()["home"]
        data.qpos[:8] = [*home, home[-1]]
        flags = mujoco.mjtRndFlag
        renderer.scene.flags[[int(flags.mjRND_SHADOW), int(flags.mjRND_REFLECTION)]] = 0
        ours, theirs = sway(home, 20), sway(home, 20)

        def in_process():
            data.ctrl[:7] = next(theirs)
            data.ctrl[7] = data.ctrl[6]
            mujoco.mj_step(model, data, 25)
            for camera in cameras:
                renderer.update_scene(data, camera)
                renderer.render()

        def through_us():
            assert len(env.tick(next(ours), cameras=cameras).images) == 2

        timings = interleave({"harness-rpc": through_us, "In process": in_process}, seconds, 15)
    rows = [[name, duration(each.p50), duration(each.p99)] for name, each in timings.items()]
    ratio = timings["harness-rpc"].p50 / timings["In process"].p50
    return (
        Table(["A tick with two cameras", "p50", "p99"], rows),
        Target("Tick with two cameras", "in process", ratio, at_most=1.1),
    )


def make_game():
    import ale_py

    # Linux shares a busy CPU out by session, and each of our workers has its own. So must all.
    if multiprocessing.parent_process() and os.getsid(0) != os.getpid():
        os.setsid()
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    return gymnasium.make(GAME)


def step_bare(pipe, seeds):
    games = [make_game() for _ in seeds]
    for game, seed in zip(games, seeds, strict=True):
        game.reset(seed=seed)
    over = [False] * len(games)
    while (block := pipe.recv()) is not None:
        for actions in block:
            for index, (game, seed) in enumerate(zip(games, seeds, strict=True)):
                if over[index]:
                    game.reset()
                over[index] = not over[index] and any(game.step(actions[seed])[2:4])
        pipe.send(None)


def bare_simulators(count, stack):
    """Gives a function that plays a block of actions, with one message to each core."""
    context, pipes = multiprocessing.get_context("spawn"), []
    cores = min(len(os.sched_getaffinity(0)), count)
    for core in range(cores):
        ours, theirs = context.Pipe()
        seeds = list(range(core, count, cores))
        context.Process(target=step_bare, args=(theirs, seeds), daemon=True).start()
        stack.callback(ours.send, None)
        pipes.append(ours)

    def play(block):
        for pipe in pipes:
            pipe.send(block.tolist())
        for pipe in pipes:
            pipe.recv()

    return play


def vectors(count, seconds):
    from harness_rpc.adapters.gymnasium import WorkerVectorEnv

    rng, steps = np.random.default_rng(0), STEPS_A_BLOCK[count]
    with ExitStack() as stack:
        peer = stack.enter_context(closing(AsyncVectorEnv([make_game] * count)))
        ours = stack.enter_context(closing(WorkerVectorEnv("gym", count, task=GAME)))
        bare = bare_simulators(count, stack)
        assert np.array_equal(ours.reset(seed=0)[0], peer.reset(seed=0)[0])
        block = rng.integers(6, size=(60, count))
        for actions in block:
            assert all(map(np.array_equal, ours.step(actions)[:4], peer.step(actions)[:4]))
        bare(block)

        def stepping(vector, copy=True):
            def play(block):
                vector.copy = copy
                for actions in block:
                    vector.step(actions)

            return play

        players = {
            "Bare": bare,
            "harness-rpc": stepping(ours),
            "AsyncVectorEnv": stepping(peer),
            "AsyncVectorEnv, no copy": stepping(peer, copy=False),
        }
        times = {name: [] for name in players}
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            for name in turns(players, len(players)):
                block = rng.integers(6, size=(steps, count))
                start = time.perf_counter()
                players[name](block)
                times[name].append((time.perf_counter() - start) / steps)
    medians = {name: statistics.median(each) for name, each in times.items()}
    costs = {name: median - medians["Bare"] for name, median in medians.items()}
    rows = [
        [
            name,
            duration(median),
            duration(costs[name]) if costs[name] else "",
            figure(count / median),
        ]
        for name, median in medians.items()
    ]
    best_peer = min(cost for name, cost in costs.items() if name.startswith("Async"))
    ratio = costs["harness-rpc"] / best_peer
    return (
        Table([f"{count} Atari games", "A step", "Cost", "Frames a second"], rows),
        Target(f"Vector's cost, {count} games", "AsyncVectorEnv", ratio, at_most=0.5),
    )


class Bulky(gymnasium.Env):
    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict(
        stack=spaces.Box(0, 255, (4, 84, 84), np.uint8),
        cloud=spaces.Box(-1, 1, (100_000,)),
        goal=spaces.Box(-1, 1, (3,)),
    )
    observation = observation_space.sample()

    def reset(self, seed=None, options=None):
        return self.observation, {}

    def step(self, action):
        return self.observation, 0.0, False, False, {}


gymnasium.register("Bulky-v0", Bulky, disable_env_checker=True)


def large_observations(seconds):
    from harness_rpc.adapters.gymnasium import WorkerVectorEnv

    settings = {"task": f"{__name__}:Bulky-v0", "options": {"shares_process": True}}
    with (
        closing(AsyncVectorEnv([Bulky] * 4)) as peer,
        closing(WorkerVectorEnv("gym", 4, **settings)) as ours,
    ):
        vectors, actions = {"harness-rpc": ours, "AsyncVectorEnv": peer}, np.zeros(4, int)
        for vector in vectors.values():
            vector.reset()
        steps = {name: partial(vector.step, actions) for name, vector in vectors.items()}
        timings = interleave(steps, seconds, 15)
    rows = [[name, duration(each.p50), duration(each.p99)] for name, each in timings.items()]
    ratio = timings["harness-rpc"].p50 / timings["AsyncVectorEnv"].p50
    return (
        Table(["A step with large observations", "p50", "p99"], rows),
        Target("Step with large observations", "AsyncVectorEnv", ratio, at_most=1),
    )


def planning(folder, seconds):
    from harness_workers.arm.worker import EMBODIMENT

    arm, goal, timings = EMBODIMENT.with_name("arm.xml"), [0.4, 0.2, 0.1, 0, 0, 1, 0], {}
    cube = '<body pos="{} {} 0.02"><freejoint/><geom class="cube"/></body>'
    for count in (0, 500):
        cubes = "".join(cube.format(2 + n % 25 / 10, n // 25 / 10) for n in range(count))
        model = Path(folder, "crowded.xml")
        model.write_text(arm.read_text().replace("</worldbody>", f"{cubes}</worldbody>"))
        with harness_rpc.launch("arm", embodiment=arm_with(folder, (str(arm), str(model)))) as w:
            env = w.reset("stack")
            plan = partial(env.plan, pose=goal, straight=True)
            assert plan()["success"]
            timings[count] = interleave({"ik": partial(env.ik, goal), "plan": plan}, seconds, 5)
    rows = [[f"{n}", duration(t["ik"].p50), duration(t["plan"].p50)] for n, t in timings.items()]
    ratio = timings[500]["ik"].p50 / timings[0]["ik"].p50
    return (
        Table(["More cubes", "`ik`", "`plan`"], rows),
        Target("`ik` among 500 cubes", "the arm alone", ratio, at_most=3),
    )


def run(options: Options):
    with tempfile.TemporaryDirectory() as folder:
        parts = {
            "vector-2": lambda: vectors(2, options.seconds(4)),
            "vector-16": lambda: vectors(16, options.seconds(5)),
            "large": lambda: large_observations(options.seconds(1)),
            "planning": lambda: planning(folder, options.seconds(0.5)),
            "loop": lambda: control_loop(folder, options.seconds(3)),
            "cameras": lambda: two_cameras(folder, options.seconds(2)),
        }
        results = []
        for name in options.contenders(parts):
            table, target = parts[name]()
            results.append(target)
            yield table
    yield targets(results)
