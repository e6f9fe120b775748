import asyncio
import base64
import io
import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from mcp import Client, MCPError, StdioServerParameters
from PIL import Image

import harness_rpc
from harness_rpc import packages, runner
from harness_rpc.adapters.mcp.session import ScoredToolbox
from harness_rpc.episodes.config import SessionConfig, TaskDefinition
from harness_rpc.episodes.session import EpisodeSession
from harness_rpc.episodes.summary import EpisodeId
from harness_rpc.skills import Toolbox
from harness_workers.fakegame.agent import off_course

HARNESS_MCP = [sys.executable, "-P", "-m", "harness_rpc", "mcp"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "home"))


def through_mcp(play, *arguments, env=(), **options):
    command, *words = HARNESS_MCP
    variables = os.environ | dict(env)
    server = StdioServerParameters(command=command, args=[*words, *arguments], env=variables)

    async def connect():
        async with Client(server, **options) as client:
            await play(client)

    asyncio.run(connect())


def image(result):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(result.content[1].data))))


def summary(folder):
    [only] = runner.read_results(folder).summaries.values()
    return only


def test_the_sdks_client_wins_fakegame_and_never_learns_its_score():
    told = []

    async def play(client):
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert names == {"task", "screenshot", "zoom", "finish", "tap", "hold", "turn", "wait"}
        assert "Steer the red boat" in (await client.call_tool("task")).content[0].text
        result = await client.call_tool("screenshot")
        while "over" not in result.content[0].text:
            dx = 2 * int(np.clip(off_course(image(result)) * 0.4, -40, 40))
            result = await client.call_tool("hold", {"controls": "w", "seconds": 0.1, "dx": dx})
            assert not result.is_error
            told.append(result.content[0].text)
        assert summary("runs/mcp-fakegame").success  # before the client has left
        refusal = await client.call_tool("screenshot")
        assert (refusal.is_error, refusal.content[0].text) == (True, "The episode is over.")
        for name in ("reset", "outcome"):
            with pytest.raises(MCPError, match=f"no tool '{name}'") as unknown:
                await client.call_tool(name)
            assert unknown.value.code == -32602

    through_mcp(play, "fakegame", "--format", "png", "--seed", "2")
    form = r"Step \d+\.\nPicture: screen, 1280x720(\nThe episode is over\.)?"
    assert all(re.fullmatch(form, text) for text in told)
    record = harness_rpc.open_record("runs/mcp-fakegame/play/seed-2")
    assert record.outcome.success
    assert len(record.attachment("transcript.json")) == 1 + 2 * (1 + len(told))


def test_the_sdks_client_wins_a_shop_task_by_text_by_id_and_by_a_scaled_point():
    async def play(client):
        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            assert not result.is_error, result.content[0].text
            return result

        number = re.search(r'phone number to "(.*)"', client.instructions)[1]
        link = (await call("elements", text="Account", role="link")).content[0].text
        x, y = map(int, re.search(r"centre (\d+),(\d+)", link).groups())
        assert image(await call("click_at", x=x, y=y)).shape[1] == 700
        await call("fill", target="Phone", text=number)
        button = (await call("elements", text="Save details")).content[0].text
        await call("click", target=button.split()[0])
        assert (await call("finish")).content[0].text == "The episode is over."

    through_mcp(play, "shop", "--task", "change-phone", "--max-side", "700")
    assert summary("runs/mcp-shop").success
    assert summary("runs/mcp-shop").ended_by == "finished"
    assert harness_rpc.open_record("runs/mcp-shop/change-phone/seed-0").outcome.success


def test_within_a_run_it_serves_that_episode_also_to_an_older_client(game):
    async def play(client):
        result = await client.call_tool("wait", {"seconds": 0.5})
        assert (result.content[1].mime_type, image(result).shape) == ("image/jpeg", (180, 320, 3))

    through_mcp(play, "--max-side", "320", env=game.reset().attachment(), mode="legacy")
    assert game.outcome().steps == 10


PRINTING = '''
print("loading")

def chat(game):
    """Prints."""
    print("chatting")
'''


@pytest.mark.parametrize("terminated", [True, False], ids=["terminated", "left"])
def test_a_long_call_gives_way_to_the_clients_end_and_only_replies_are_written(
    terminated, tmp_path
):
    (tmp_path / "skills").mkdir()
    (tmp_path / "skills/noisy.py").write_text(PRINTING)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}

    def send(method, params, **number):
        message = {"jsonrpc": "2.0", "method": method, "params": params, **number}
        print(json.dumps(message), file=server.stdin, flush=True)

    def hold_for_long(number):
        step = watcher.state()["step"]
        send("tools/call", {"name": "wait", "arguments": {"seconds": 600}}, id=number)
        while watcher.state()["step"] == step:
            time.sleep(0.01)

    env = {"PYTHONPATH": str(Path(__file__).parents[1] / "skills")}
    with harness_rpc.launch(factory="rigs:Glide", options={"max_hz": 30}, env=env) as worker:
        variables = os.environ | {"HARNESS_WORKER_TOKEN": worker.token}
        words = [*HARNESS_MCP, worker.address, "--package", "."]
        with subprocess.Popen(words, env=variables, **pipes) as server:
            send("initialize", hello | {"clientInfo": {"name": "test", "version": "1"}}, id=0)
            send("tools/call", {"name": "chat"}, id=1)
            assert [json.loads(server.stdout.readline())["id"] for _ in range(2)] == [0, 1]
            watcher = worker.join()
            hold_for_long(2)
            if terminated:
                server.send_signal(signal.SIGTERM)
            else:
                send("notifications/cancelled", {"requestId": 2})
                send("tools/call", {"name": "screenshot"}, id=3)
                assert json.loads(server.stdout.readline())["id"] == 3
                hold_for_long(4)
                server.stdin.close()
            assert server.wait(30) == (128 + signal.SIGTERM) * terminated
            assert all(json.loads(line)["id"] for line in server.stdout)
    assert summary("runs/mcp-glide").status == "scored"


def game_session(**options):
    config = SessionConfig(
        bench=packages.find_bench("fakegame"),
        worker_options=lambda task: options,
        task_definition=lambda task: TaskDefinition(),
    )
    return closing(EpisodeSession(config))


def test_no_result_is_written_over_and_an_unused_episode_leaves_nothing(tmp_path):
    with game_session() as session:
        for seconds in (0.1, None, 0.2):
            tools = ScoredToolbox(session, EpisodeId("play", 0), tmp_path / "out", Toolbox)
            if seconds:
                tools.call("wait", {"seconds": seconds})
            tools.close()
    assert [summary(name).steps for name in sorted(tmp_path.glob("out*"))] == [2, 4]


def test_the_summary_is_sealed_so_the_report_shows_an_edit(tmp_path):
    with game_session() as session:
        ScoredToolbox(session, EpisodeId("play", 0), tmp_path / "out", Toolbox).call("finish", {})
    [note] = runner.report("out").runs[0].notes
    assert "matches its seal" in note

    file = tmp_path / "out/play/seed-0/summary.json"
    file.write_text(file.read_text().replace('"success": false', '"success": true'))
    [note] = runner.report("out").runs[0].notes
    assert note.startswith("Unverified")


def test_a_real_time_game_starts_at_the_first_call(tmp_path):
    with game_session(clock=True) as session:
        episodes = []

        def make_toolbox(env):
            episodes.append(env.episode_id)
            return Toolbox(env)

        tools = ScoredToolbox(session, EpisodeId("play", 0), tmp_path / "out", make_toolbox)
        for name in ("screenshot", "finish"):
            assert not tools.call(name, {}).failed
    assert harness_rpc.open_record("out/play/seed-0").episode_id == episodes[1] != episodes[0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [([], "name a bench or an address"), (["fakegame", "--task", "fly"], "no task 'fly'")],
)
def test_a_mistake_is_one_line_and_leaves_nothing(arguments, words, tmp_path):
    done = subprocess.run([*HARNESS_MCP, *arguments], input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert words in done.stderr
    assert not list(tmp_path.glob("runs/*"))
