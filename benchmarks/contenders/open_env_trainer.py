"""Many of OpenEnv's clients in one event loop, as a trainer holds them.

Arguments: the number of sessions, "images" or "text", and the ports to share them among. It answers
each line of standard input, a number of steps for each session, with the seconds that all took.
"""

import asyncio
import base64
import itertools
import sys
from time import perf_counter

import simplejpeg
import uvloop
from openenv.core.generic_client import GenericEnvClient

HOLD = {"type": "call_tool", "tool_name": "hold", "arguments": {"controls": "s", "seconds": 0.05}}


async def begin(port: str, seed: int, images: bool) -> GenericEnvClient:
    client = GenericEnvClient(f"http://127.0.0.1:{port}", websocket_ping_interval_s=None)
    await client.reset(seed=seed, images=images)
    text, *shown = (await client.step(HOLD)).observation["result"]["content"]
    sizes = [simplejpeg.decode_jpeg_header(base64.b64decode(each["data"]))[:2] for each in shown]
    assert (text["text"][:7], sizes) == ("Step 1.", [(720, 1280)] * images)
    return client


async def play(client: GenericEnvClient, seed: int, images: bool, steps: int) -> None:
    for _ in range(steps):
        if (await client.step(HOLD)).done:
            await client.reset(seed=seed, images=images)


async def main(sessions: int, images: bool, ports: list[str]) -> None:
    places = zip(itertools.cycle(ports), range(sessions))
    clients = await asyncio.gather(*(begin(port, seed, images) for port, seed in places))
    print("ready", flush=True)
    for steps in map(int, sys.stdin):
        start = perf_counter()
        await asyncio.gather(*(play(each, n, images, steps) for n, each in enumerate(clients)))
        print(perf_counter() - start, flush=True)
    await asyncio.gather(*(each.close() for each in clients))


if __name__ == "__main__":
    uvloop.run(main(int(sys.argv[1]), sys.argv[2] == "images", sys.argv[3:]))
