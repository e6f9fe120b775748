"""Many CartPoles behind dm_env_rpc or OpenEnv, as each is meant to be used: a session for each.

Every request of a step is sent before any reply is read. Each module runs as its own server.
OpenEnv's client runs in OpenEnv's environment: it plays a block of steps for each line it reads.
"""

import asyncio
import contextlib
import json
import queue
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Thread

import gymnasium
import numpy as np

from benchmarks import children

OPENENV_PYTHON = children.ROOT / ".venv" / "openenv" / "bin" / "python"


class CartPole:
    """Resets in place of the step after an episode's end, as Gymnasium's vectors do."""

    def __init__(self):
        self.env, self.over = gymnasium.make("CartPole-v1"), True

    def step(self, action):
        if self.over:
            self.over = False
            return self.env.reset()[0], 0.0, False
        observation, reward, terminated, truncated, _ = self.env.step(action)
        self.over = terminated or truncated
        return observation, reward, self.over


def serve_dm_env_rpc(count):
    import grpc
    from dm_env_rpc.v1 import dm_env_rpc_pb2 as messages
    from dm_env_rpc.v1 import dm_env_rpc_pb2_grpc as services

    class Servicer(services.EnvironmentServicer):
        def Process(self, requests, context):
            pole = CartPole()
            for request in requests:
                observation, reward, over = pole.step(request.step.actions[1].int32s.array[0])
                response = messages.EnvironmentResponse()
                response.step.state = messages.TERMINATED if over else messages.RUNNING
                response.step.observations[1].floats.array.extend(observation.tolist())
                response.step.observations[2].floats.array.append(reward)
                yield response

    server = grpc.server(ThreadPoolExecutor(count))
    services.add_EnvironmentServicer_to_server(Servicer(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    children.announce(port)


@contextlib.contextmanager
def dm_env_rpc(count):
    import grpc
    from dm_env_rpc.v1 import dm_env_rpc_pb2 as messages
    from dm_env_rpc.v1 import dm_env_rpc_pb2_grpc as services

    def play(block):
        for actions in block.tolist():
            for outbox, action in zip(outboxes, actions, strict=True):
                request = messages.EnvironmentRequest()
                request.step.actions[1].int32s.array.append(action)
                outbox.put(request)
            np.array([next(stream).step.observations[1].floats.array[:] for stream in streams])

    with (
        children.server(__name__, "serve_dm_env_rpc", count) as port,
        grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        outboxes = [queue.SimpleQueue() for _ in range(count)]
        streams = [services.EnvironmentStub(channel).Process(iter(o.get, None)) for o in outboxes]
        yield play
        for outbox in outboxes:
            outbox.put(None)


def serve_openenv(count):
    import uvicorn
    from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app

    class Push(Action):
        side: int

    class Seen(Observation):
        numbers: list[float]

    class Pole(Environment):
        SUPPORTS_CONCURRENT_SESSIONS = True
        state = State()

        def reset(self, seed=None, episode_id=None):
            self.pole = CartPole()
            return self.step(Push(side=0))

        def step(self, action, timeout_s=None):
            observation, reward, over = self.pole.step(action.side)
            return Seen(numbers=observation.tolist(), reward=reward, done=over)

        async def step_async(self, action, timeout_s=None):
            return self.step(action)

    app = create_fastapi_app(Pole, Push, Seen, max_concurrent_envs=count)
    quick = {"loop": "uvloop", "ws_ping_interval": None, "ws_per_message_deflate": False}
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", **quick))
    Thread(target=server.run, args=([listener],), daemon=True).start()
    children.announce(listener.getsockname()[1])


def drive_openenv(count):
    import uvloop
    from openenv.core.generic_client import GenericEnvClient

    async def drive(address):
        async with contextlib.AsyncExitStack() as stack:
            clients = [
                GenericEnvClient(address, websocket_ping_interval_s=None) for _ in range(count)
            ]
            for client in clients:
                await (await stack.enter_async_context(client)).reset()
            for block in map(json.loads, sys.stdin):
                for actions in block:
                    steps = (c.step({"side": a}) for c, a in zip(clients, actions, strict=True))
                    np.array([each.observation["numbers"] for each in await asyncio.gather(*steps)])
                print(flush=True)

    with children.server(__spec__.name, "serve_openenv", count) as port:
        uvloop.run(drive(f"http://127.0.0.1:{port}"))


@contextlib.contextmanager
def openenv(count):
    def play(block):
        print(json.dumps(block.tolist()), file=driver.stdin, flush=True)
        children.read_line(driver)

    with children.child(__name__, "drive_openenv", count, python=OPENENV_PYTHON) as driver:
        yield play


if __name__ == "__main__":
    globals()[sys.argv[1]](int(sys.argv[2]))
