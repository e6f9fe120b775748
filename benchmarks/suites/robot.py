"""Robots

**Control loop.** The bench `arm` runs in real time at 500 Hz and sways all six joints, with all six
checks on, physics and the task's judge. A period is missed when no command came in it. The same
loop with no worker, which only sleeps until each period, shows what the machine itself misses.

**Two cameras.** A tick of `arm` that returns two 640x480 colour images, drawn in software, beside
a plain loop that steps the same model and draws with `mujoco.Renderer` in the agent's process.

**Planning.** `ik` and a straight `plan` of `arm` through its handle, alone and with 500 more cubes.
"""

import os
import tempfile
import time
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np

import harness_rpc
from benchmarks.options import Options
from benchmarks.report import Table, Target, duration, tables_then_targets
from benchmarks.sampling import Timing, interleave

HZ = 500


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
        "In real time": ticked("max_hz"),
        "Only sleeping": slept(),
        "Stepped, flat out": ticked("control_hz"),
    }
    rows = []
    for name, (gaps, missed) in loops.items():
        timing = Timing(gaps.tolist())
        rate = f"{1 / gaps.mean():,.1f} Hz"
        rows.append([name, rate, duration(timing.p50), duration(timing.p99), f"{missed}"])
    columns = [f"{round(HZ * seconds):,} ticks", "Rate", "Period p50", "p99", "Missed periods"]
    held = 1 / loops["In real time"][0].mean() / HZ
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
            "planning": lambda: planning(folder, options.seconds(0.5)),
            "loop": lambda: control_loop(folder, options.seconds(3)),
            "cameras": lambda: two_cameras(folder, options.seconds(2)),
        }
        yield from tables_then_targets(parts[name]() for name in options.contenders(parts))
