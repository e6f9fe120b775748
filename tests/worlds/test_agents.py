import asyncio
import logging
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness_rpc import ConfigError, MissingDependency
from harness_rpc.isolation.engines import find_engine
from harness_rpc.worlds import AgentFailed, AgentTimeout, WorldError, run_agent
from tests.worlds import rig

KEY = "first-line-of-k3y\nsecond-line-of-k3y"
OBEDIENT = ["sh", "-ec", 'test "$1" = --instruction; eval "$2"', "agent"]


@pytest.fixture(params=["command", "image"])
def agent(request):
    """Keywords for an agent that runs its instruction."""
    if request.param == "image":
        return {"image": request.getfixturevalue("image"), "pull": False}
    return {"command": OBEDIENT}


def run(agent, script, workspace=".", **more):
    return run_agent(instruction=script, workspace=workspace, **agent | more)


def test_commands_and_images_get_one_contract(agent, tmp_path, monkeypatch):
    monkeypatch.setenv("NOT_PASSED", "ambient")
    (workspace := tmp_path / 'work, "odd": space').mkdir()
    outside = rig.write(tmp_path, {"outside": "private"}) / "outside"
    script = f"""
        test "$PWD" = /workspace; test -z "$NOT_PASSED"; test ! -e {outside}
        cat /config.json > config; echo "$API_KEY" > key
        (echo > /config.json) && exit 1
        echo "$API_KEY"; echo "[$API_KEY]" > /logs/agent/trajectory.json
        ln -s {outside} /logs/link
    """
    given = {"config": {"depth": 2}, "secrets": {"api_key": KEY, "unset": None}}
    result = asyncio.run(run(agent, script, workspace, **given))
    assert (workspace / "config").read_text() == '{"depth": 2}'
    assert (workspace / "key").read_text() == f"{KEY}\n"
    assert (workspace / "key").stat().st_uid == os.getuid()
    assert result.trajectory.read_text() == "[***]\n"
    kept = rig.all_text(result.logs_dir)
    assert "k3y" not in kept and "private" not in kept


def test_an_exit_other_than_0_raises_with_the_last_line(agent):
    with pytest.raises(AgentFailed, match=r"status 125: out of ideas$"):
        asyncio.run(run(agent, "echo out of ideas >&2; exit 125"))


def test_output_is_streamed_and_a_cancelled_agent_leaves_nothing(agent, caplog):
    caplog.set_level(logging.INFO, "harness_rpc.worlds")
    sleep = rig.long_sleep()

    async def cancel_it():
        script = f"trap '' TERM; env -i /bin/sh -c 'setsid {sleep}' & echo begun; wait"
        running = asyncio.create_task(run(agent, script, secrets={"key": KEY}))
        await asyncio.to_thread(rig.until, lambda: "begun" in caplog.text)
        await asyncio.to_thread(rig.until, lambda: sleep in rig.command_lines())
        assert "first-line-of" not in "".join(rig.command_lines())
        running.cancel()
        await running

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel_it())
    assert sleep not in "".join(rig.command_lines())


def test_an_agent_is_killed_at_its_time_limit(agent):
    sleep = rig.long_sleep()
    with pytest.raises(AgentTimeout, match=r"0\.2 s"):
        asyncio.run(run(agent, sleep, timeout_seconds=0.2))
    assert sleep not in "".join(rig.command_lines())


def test_an_agent_ends_with_a_world_that_is_killed(agent):
    sleep = rig.long_sleep()
    code = f"""import asyncio, harness_rpc.worlds as w
asyncio.run(w.run_agent(instruction={sleep!r}, workspace=".", logs_dir="logs", **{agent!r}))"""
    with subprocess.Popen(
        [sys.executable, "-c", code], env=os.environ | {"TMPDIR": Path.cwd()}
    ) as world:
        rig.until(lambda: sleep in rig.command_lines() or world.poll())
        world.kill()
    assert world.returncode == -signal.SIGKILL
    rig.until(lambda: sleep not in "".join(rig.command_lines()))


def test_what_an_agent_leaves_running_ends_with_it():
    sleep = rig.long_sleep()
    asyncio.run(run({"command": OBEDIENT}, f"setsid {sleep} &"))
    assert sleep not in "".join(rig.command_lines())


def test_logs_in_the_workspace_follow_no_link_of_the_agents(tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    script = f"echo x > /logs/agent/trajectory.json; ln -s {elsewhere} logs/agent"
    with pytest.raises(AgentFailed, match="link"):
        asyncio.run(run({"command": OBEDIENT}, script, logs_dir="logs"))
    assert list(elsewhere.iterdir()) == []


def test_a_script_outside_the_system_is_shown_without_its_neighbours(tmp_path):
    rig.write(tmp_path, {"tools/a.py": "import os; print(os.listdir(os.path.dirname(__file__)))"})
    rig.write(tmp_path, {"tools/answers": ""})
    result = asyncio.run(run({"command": ["python", f"{tmp_path}/tools/a.py"]}, ""))
    assert (result.logs_dir / "output.log").read_text() == "['a.py']\n"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "needs an image or a command"),
        ({"image": "--privileged"}, "'image'"),
        ({"command": "no-such-program"}, "no program 'no-such-program'"),
        ({"command": "true", "timeout": 3}, "did you mean 'timeout_seconds'"),
        ({"command": "true", "secrets": {"ld_preload": "x"}}, "rename it"),
        ({"command": "true", "instruction": "x" * 200_000}, "at most 131,071 bytes"),
        ({"command": "true", "workspace": "absent"}, "must be a folder"),
    ],
)
def test_a_wrong_call_is_refused_in_a_line(keys, message):
    with pytest.raises(ConfigError, match=message):
        asyncio.run(run_agent(**{"workspace": ".", **keys}))


def test_an_engine_that_fails_is_not_the_agents_fault(image):
    with pytest.raises(ConfigError, match="has no image localhost/absent"):
        asyncio.run(run_agent("localhost/absent", {}, {}, "", ".", pull=False))
    with pytest.raises(WorldError, match="did not start"):
        asyncio.run(run_agent(image, {}, {}, "", ".", pull=False, command="/bin/absent"))


def stand_in(tmp_path, monkeypatch, script):
    """Makes a script the only engine there is, under the name `docker`."""
    folder = rig.write(tmp_path / "bin", {"docker": f"#!/bin/sh\n{script}"})
    (folder / "docker").chmod(0o755)
    (folder / "rm").symlink_to(shutil.which("rm"))
    monkeypatch.setenv("PATH", str(folder))


def test_a_client_with_no_engine_is_not_picked(tmp_path, monkeypatch):
    stand_in(tmp_path, monkeypatch, 'echo no daemon >&2; test "$1" = info')
    with pytest.raises(MissingDependency, match=r"docker fails \(no daemon\)"):
        find_engine()


@pytest.mark.parametrize("pull", [True, False])
def test_docker_pulls_a_missing_image_only_if_it_may(tmp_path, monkeypatch, pull):
    stand_in(tmp_path, monkeypatch, f'echo "$1" >> {tmp_path}/calls; test "$1" != image')
    try:
        asyncio.run(run_agent("coder", {}, {}, "", ".", pull=pull))
    except ConfigError:
        assert not pull
    assert (tmp_path / "calls").read_text().split()[3:] == ["pull", "run", "container", "rm"] * pull


def test_a_script_that_the_workspace_lacks_is_answered_with_how_to_name_it(tmp_path):
    with pytest.raises(AgentFailed, match=r"\./solve\.sh names a file beside"):
        asyncio.run(run_agent(command="sh solve.sh", workspace=tmp_path))
