"""Plays against one server twice: by `--policy`, and by openpi's own client in a direct loop.

The server must get the same bytes from both, and the returns must be equal. openpi publishes only
its client as a package, so the server here is its few steps around that package's codec.
"""

import tempfile
import threading
from contextlib import chdir
from pathlib import Path

import gymnasium
import numpy as np
from openpi_client import image_tools, msgpack_numpy
from openpi_client.action_chunk_broker import ActionChunkBroker
from openpi_client.websocket_client_policy import WebsocketClientPolicy
from websockets.sync.server import serve

from harness_rpc import runner

REQUIREMENTS = (".[policy]", "gymnasium[classic-control]", "openpi-client==0.1.2")

TASK, STEPS, REPLAN_STEPS = "MountainCarContinuous-v0", 60, 5
EXPERIMENT = f"""
bench = "gym"
tasks = "{TASK}"
seeds = "0-2"
budget.max_steps = {STEPS}
[policy]
image_size = [224, 224]
replan_steps = {REPLAN_STEPS}
"""
received: list[bytes] = []


def handler(socket) -> None:
    socket.send(msgpack_numpy.packb({}))
    for data in socket:
        received.append(data)
        seen = msgpack_numpy.unpackb(data)
        phase = seen["observation/image"].sum() + 1e4 * seen["observation/state"].sum()
        actions = np.sin(phase + np.arange(10)).astype(np.float32)[:, None]
        socket.send(msgpack_numpy.packb({"actions": actions, "infer_ms": np.float32(1)}))


def direct_return(port: int, seed: int) -> float:
    policy = ActionChunkBroker(WebsocketClientPolicy("127.0.0.1", port), REPLAN_STEPS)
    env, total = gymnasium.make(TASK, render_mode="rgb_array"), 0.0
    state, _ = env.reset(seed=seed)
    for _ in range(STEPS):
        observation = {
            "observation/image": image_tools.resize_with_pad(env.render(), 224, 224),
            "observation/state": state,
            "prompt": f"Earn as much reward as you can in {TASK}.",
        }
        state, reward, *_ = env.step(policy.infer(observation)["actions"])
        total += float(reward)
    return total


def main() -> None:
    with serve(handler, "127.0.0.1", 0, compression=None, max_size=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        port = server.socket.getsockname()[1]
        Path("car.toml").write_text(EXPERIMENT)
        runner.run("car.toml", policy=f"openpi://127.0.0.1:{port}", output="ours")
        ours = received.copy()
        received.clear()
        for summary in runner.read_results("ours").summaries.values():
            assert summary.reward == direct_return(port, summary.seed), summary
    assert len(ours) == 3 * STEPS // REPLAN_STEPS and ours == received
    print(f"{len(ours)} messages are equal byte for byte, and so are the returns")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main()
