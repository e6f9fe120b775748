"""OpenEnv's async client on uvloop. Its plain client adds a hop between threads."""

import asyncio
import contextlib

import uvloop
from openenv.core.generic_client import GenericEnvClient

from benchmarks import children
from benchmarks.contenders import encodings

asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())


@contextlib.asynccontextmanager
async def connect(route, encoding):
    async def start(scene):
        await client.reset(scene=scene, encoding=encoding)
        return step

    async def step(command):
        result = await client.step(command)
        return encodings.from_json(result.observation["image"], encoding)

    with children.server(f"{__name__}_server") as port:
        address = f"http://127.0.0.1:{route(port)}"
        async with GenericEnvClient(address, websocket_ping_interval_s=None) as client:
            yield start
