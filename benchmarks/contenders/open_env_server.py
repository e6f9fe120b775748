"""OpenEnv's server on uvloop, with `step_async`, which saves it a hop between threads."""

import socket
from threading import Thread

import uvicorn
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app

from benchmarks import children
from benchmarks.contenders import encodings
from benchmarks.contenders.replay import Replay


class Command(Action):
    keys: list[str]
    dx: int


class Screen(Observation):
    image: dict | None = None


class ReplayEnvironment(Environment):
    def reset(self, seed=None, episode_id=None, scene="none", encoding="raw"):
        self.replay, self.encoding = Replay(scene), encoding
        return Screen()

    def step(self, action, timeout_s=None):
        self.replay.advance()
        return Screen(image=encodings.to_json(self.replay.frame, self.encoding))

    async def step_async(self, action, timeout_s=None):
        return self.step(action)

    @property
    def state(self):
        return State(step_count=self.replay.steps)


def serve(app):
    config = uvicorn.Config(
        app,
        loop="uvloop",
        log_level="error",
        ws_ping_interval=None,
        # On by default, but deflating base64 takes longer than the bytes it saves on these links.
        ws_per_message_deflate=False,
    )
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    Thread(target=uvicorn.Server(config).run, args=([listener],), daemon=True).start()
    children.announce(listener.getsockname()[1])


if __name__ == "__main__":
    serve(create_fastapi_app(ReplayEnvironment, Command, Screen))
