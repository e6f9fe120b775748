"""Meta-World's experts on all 50 tasks, with Meta-World's own loop as the oracle.

Each episode's success, return and length must be equal: as the bench's reference agent, and behind
vla-eval's own server on loopback. The images must equal those of LeRobot's moved camera.
"""

import os
import socket
import tempfile
import threading
import time
import warnings
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path

os.environ.setdefault("MUJOCO_GL", "egl")

import anyio
import metaworld
import numpy as np
from metaworld.env_dict import MT10_V3, MT50_V3
from metaworld.policies import ENV_POLICY_MAP
from vla_eval.model_servers.predict import PredictModelServer
from vla_eval.model_servers.serve import serve_async

import harness_rpc
from harness_rpc import runner
from harness_workers.metaworld import tasks

REQUIREMENTS = (".[policy]", "metaworld==3.1.2", "vla-eval==0.8.0")

SEEDS = (0, 17, 49)
SERVED = """
bench = "metaworld"
tasks = ["MT10"]
seeds = [0, 17]
[policy]
inputs = { task_description = "task", state = "observation" }
"""


def direct_loop(task: str) -> dict[tuple[str, int], tuple[bool, float, int]]:
    """The goals go in reverse order, so that an episode can't depend on the one before."""
    benchmark, results = metaworld.MT1(task, seed=0), {}
    env, expert = benchmark.train_classes[task](), ENV_POLICY_MAP[task]()
    for seed in reversed(SEEDS):
        env.set_task(benchmark.train_tasks[seed])
        (observation, _), total, steps, success, truncated = env.reset(), 0.0, 0, False, False
        while not (success or truncated):
            observation, reward, _, truncated, info = env.step(expert.get_action(observation))
            total, steps, success = total + float(reward), steps + 1, bool(info["success"])
        results[task, seed] = success, total, steps
    return results


def compare(what: str, run: str, expected: dict, count: int) -> None:
    summaries = runner.read_results(run).summaries
    ours = {(s.task, s.seed): (s.success, s.reward, s.steps) for s in summaries.values()}
    wrong = {
        episode: (got, expected[episode])
        for episode, got in ours.items()
        if got != expected[episode]
    }
    assert len(ours) == count and not wrong, wrong
    print(
        f"{what}: {count} episodes are equal, with {sum(s for s, _, _ in ours.values())} successes"
    )


class Experts(PredictModelServer):
    def __init__(self) -> None:
        super().__init__(max_batch_size=4, max_wait_time=0.001)
        self.batches, self.ended, self.images = set(), 0, None

    def predict_batch(self, obs_batch, ctx_batch):
        self.batches.add(len(obs_batch))
        if images := obs_batch[0].get("images"):
            self.images = images
            raise MemoryError("no room")
        experts = (ENV_POLICY_MAP[each["task_description"]]() for each in obs_batch)
        return [
            {"actions": e.get_action(o["state"])} for e, o in zip(experts, obs_batch, strict=True)
        ]

    async def on_episode_end(self, result, ctx) -> None:
        self.ended += 1
        await super().on_episode_end(result, ctx)


def start_server(model: Experts) -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serve = partial(serve_async, model, "127.0.0.1", port)
    threading.Thread(target=anyio.run, args=[serve], daemon=True).start()
    for _ in range(100):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            break
        time.sleep(0.1)
    return f"vla-eval://127.0.0.1:{port}"


def lerobot_image(task: str) -> np.ndarray:
    benchmark = metaworld.MT1(task, seed=0)
    env = benchmark.train_classes[task](render_mode="rgb_array", camera_name="corner2")
    env.model.cam_pos[2] = [0.75, 0.075, 0.7]
    env.set_task(benchmark.train_tasks[0])
    env.reset()
    return np.flip(env.render(), (0, 1))


def main() -> None:
    warnings.filterwarnings("ignore", "Constant")
    assert (list(MT10_V3), sorted(MT50_V3)) == (tasks.MT10, tasks.MT50)
    runner.run("mt50", seeds=SEEDS, slots=2, output="experts")
    expected = {episode: end for task in MT50_V3 for episode, end in direct_loop(task).items()}
    compare("reference agent", "experts", expected, 50 * len(SEEDS))

    server = start_server(model := Experts())
    Path("served.toml").write_text(SERVED)
    runner.run("served.toml", policy=server, slots=2, output="served")
    compare("behind vla-eval", "served", expected, 20)
    assert max(model.batches) == 2 and model.ended == 20, (model.batches, model.ended)

    runner.run("metaworld", policy=server, tasks=["door-open-v3"], output="failing")
    [failed] = runner.read_results("failing").summaries.values()
    assert failed.status == "provider_error" and "MemoryError: no room" in failed.cause
    image = lerobot_image("door-open-v3")
    assert image.any() and np.array_equal(model.images["corner4"], image)
    with harness_rpc.launch("metaworld") as worker:
        worker.reset("reach-v3").observe()  # a second task must draw as well as the first
        assert np.array_equal(worker.reset("door-open-v3").observe().images["corner4"], image)
    print("the images are equal, and the server's error is a provider_error")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main()
