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
from benchmarks.report import Comparison, Table, compared, duration, with_spread
from harness_rpc.latency.sampling import Timing, turns

HZ, TICKS = 500, 400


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


def control_loop(folder, options):
    count = options.count(TICKS)

    def ticked(worker):
        env = worker.reset("stack")
        commands, stamps, missed = sway(env.profile()["home"], HZ), [], 0
        for _ in range(count + 1):
            result = env.tick(next(commands))
            assert result.executed
            missed += result.missed_periods if stamps else 0
            stamps.append(time.perf_counter())
        worker.outcome()  # or its clock would run on beside the next loop
        return stamps, missed

    def slept():
        start, stamps, missed, period = time.perf_counter(), [], 0, 0
        while len(stamps) <= count:
            period += 1
            time.sleep(max(start + period / HZ - time.perf_counter(), 0))
            stamps.append(time.perf_counter())
            late = int((stamps[-1] - start) * HZ) - period
            missed, period = missed + late, period + late
        return stamps, missed

    def arm(pace):
        embodiment = arm_with(folder, ("control_hz = 20", f"{pace} = {HZ}"))
        return harness_rpc.launch("arm", embodiment=embodiment)

    with arm("max_hz") as in_real_time, arm("control_hz") as stepped:
        loops = {
            "In real time": partial(ticked, in_real_time),
            "Only sleeping": slept,
            "Stepped, flat out": partial(ticked, stepped),
        }
        periods, misses = {name: Timing() for name in loops}, dict.fromkeys(loops, 0)
        for name in turns(loops, options.rounds()):
            stamps, missed = loops[name]()
            periods[name].add_round(np.diff(stamps).tolist())
            misses[name] += missed
    rows = [
        [name, f"{1 / np.mean(t.samples):,.1f} Hz", with_spread(t), duration(t.p99), misses[name]]
        for name, t in periods.items()
    ]
    columns = [f"{count * options.rounds():,} ticks", "Rate", "Period", "p99", "Missed periods"]
    return Table(columns, rows)


def two_cameras(folder, options):
    import mujoco

    from harness_workers.arm.worker import EMBODIMENT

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

        times = options.sample({"ours": through_us, "theirs": in_process}, 20)
    what, against = "An arm's tick with two 480p cameras", "MuJoCo in the agent's process"
    return compared([Comparison(what, times["ours"], against, times["theirs"], headline=True)])


def planning(folder, options):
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
            timings[count] = options.sample({"ik": partial(env.ik, goal), "plan": plan}, 4)
    rows = [[count, *map(with_spread, each.values())] for count, each in timings.items()]
    return Table(["More cubes", "`ik`", "`plan`"], rows)


def run(options: Options):
    os.environ["MUJOCO_GL"] = "egl"  # before anything imports MuJoCo
    parts = {"loop": control_loop, "cameras": two_cameras, "planning": planning}
    with tempfile.TemporaryDirectory() as folder:
        for name in options.contenders(parts):
            yield parts[name](folder, options)
