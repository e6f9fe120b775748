"""`fakegame` in OpenEnv's own server, with the replies of `harness serve --openenv`.

It runs the game in its own process, and checks no command.
"""

import sys

import pybase64
from fastmcp import FastMCP
from fastmcp.utilities.types import Image
from openenv.core.env_server import Environment, Observation, State, create_fastapi_app
from openenv.core.env_server.mcp_environment import MCPEnvironment
from openenv.core.env_server.mcp_types import CallToolAction, CallToolObservation

from benchmarks.contenders import encodings
from benchmarks.contenders.open_env_server import serve
from harness_workers.fakegame.worker import CONTROL_HZ, STEP_LIMIT, FakeGame


class Game(Environment):
    """Each session's steps run on a thread of its own, which is OpenEnv's default."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def reset(self, seed=None, episode_id=None, images=True):
        self.game, self.images, self.steps = FakeGame(), images, 0
        self.game.reset(seed=seed)
        return Observation()

    def play(self, controls: str, seconds: float) -> tuple[str, bytes | None]:
        for _ in range(round(seconds * CONTROL_HZ)):
            self.game.tick({"keys": [controls], "dx": 0})
            self.steps += 1
        screen = self.game.observe()["images"]["screen"] if self.images else None
        return f"Step {self.steps}.", encodings.encode(screen, "jpeg") if self.images else None

    def scored(self, observation):
        if self.game.state()["ended"] or self.steps >= STEP_LIMIT:
            observation.done, observation.reward = True, self.game.outcome()["reward"]
        return observation

    def step(self, action, timeout_s=None):
        text, jpeg = self.play(**action.arguments)
        content = [{"type": "text", "text": text}]
        if jpeg:
            content.append({"type": "image", "data": pybase64.b64encode_as_string(jpeg)})
        return self.scored(CallToolObservation(tool_name="hold", result={"content": content}))

    @property
    def state(self):
        return State(step_count=self.steps)


class AsyncGame(Game):
    """Its steps run on the event loop, which saves a hop between threads."""

    async def step_async(self, action, timeout_s=None):
        return self.step(action)


class ToolGame(MCPEnvironment, Game):
    """OpenEnv's own way to offer tools, which checks their arguments."""

    def __init__(self):
        super().__init__(FastMCP("fakegame", tools=[self.hold]))

    async def hold(self, controls: str, seconds: float):
        text, jpeg = self.play(controls, seconds)
        return [text, Image(data=jpeg, format="jpeg")] if jpeg else text

    async def step_async(self, action, timeout_s=None):
        return self.scored(await super().step_async(action))

    def _step_impl(self, action, timeout_s=None):
        raise NotImplementedError


if __name__ == "__main__":
    kind, sessions = (
        {"threads": Game, "async": AsyncGame, "mcp": ToolGame}[sys.argv[1]],
        sys.argv[2],
    )
    serve(create_fastapi_app(kind, CallToolAction, CallToolObservation, int(sessions)))
