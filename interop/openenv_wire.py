"""OpenEnv's own validator and clients against `harness serve --openenv`.

The oracle is the same episode, played directly through a toolbox.
"""

import asyncio
import base64
import json
import subprocess
import sys
from pathlib import Path

from openenv.core.env_server.mcp_types import CallToolAction, ListToolsAction
from openenv.core.generic_client import GenericEnvClient
from openenv.core.mcp_client import MCPToolClient

import harness_rpc
from harness_rpc.skills import Toolbox

REQUIREMENTS = (".[openenv]", "openenv")

BIN = Path(sys.executable).parent
TASK, SEED, GROUP = "narrows", 3, 3
HOLD = {"controls": "w", "seconds": 0.5}


def play_directly() -> tuple[list[bytes], float]:
    with harness_rpc.launch("fakegame") as worker:
        toolbox = Toolbox(worker.reset(TASK, SEED))
        images = [toolbox.screenshot().pictures[0].data]
        while not toolbox.over:
            images.append(toolbox.call("hold", HOLD).pictures[0].data)
        return images, worker.outcome().reward


def image_of(result: dict) -> bytes:
    return base64.b64decode(result["content"][1]["data"])


async def play(client: GenericEnvClient) -> tuple[list[bytes], float]:
    result = await client.reset(task=TASK, seed=SEED)
    images = [image_of(result.observation)]
    while not result.done:
        result = await client.step({"tool_name": "hold", "arguments": HOLD})
        images.append(image_of(result.observation["result"]))
        assert "reward" not in json.dumps(result.observation["result"]["content"][0])
    assert (await client.state())["step_count"] == len(images) - 1
    return images, result.reward


async def check_clients(url: str) -> None:
    images, reward = expected = play_directly()
    group = [GenericEnvClient(url) for _ in range(GROUP)]
    assert await asyncio.gather(*map(play, group)) == [expected] * GROUP
    async with GenericEnvClient(url) as one_too_many:
        [refusal] = await asyncio.gather(one_too_many.reset(), return_exceptions=True)
        assert "CAPACITY_REACHED" in str(refusal), refusal
    await asyncio.gather(*(client.close() for client in group))

    async with MCPToolClient(url) as client:
        await client.reset(task=TASK, seed=SEED)
        tools = await client.list_tools()
        assert tools == (await client.step(ListToolsAction())).observation.tools
        assert {"hold", "finish"} < {tool.name for tool in tools}
        assert [image_of(await client.call_tool("hold", **HOLD)) for _ in images[1:]] == images[1:]
        last = await client.step(CallToolAction(tool_name="finish"))
        assert (last.done, last.reward) == (True, reward)
    print(f"Both clients gave the {len(images)} images and the reward, {reward}, of direct play.")


def main() -> None:
    serve = [BIN / "harness", "serve", "fakegame", "--openenv", "--envs", str(GROUP), "--port", "0"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*serve, "--tasks", TASK, "--exit-with-stdin"], **pipes) as server:
        url = json.loads(server.stdout.readline())["url"]
        subprocess.run([BIN / "openenv", "validate", "--url", url], check=True)
        asyncio.run(check_clients(url))
    assert server.returncode == 0


if __name__ == "__main__":
    main()
