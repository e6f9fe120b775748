"""A world's agents and tests get only what they are given, within quotas."""

import asyncio
import socket
from pathlib import Path

import pytest

from harness_rpc import ConfigError, runner
from harness_rpc.isolation.containers import Container
from harness_rpc.isolation.engines import Engine
from harness_rpc.isolation.policy import Policy
from harness_rpc.worlds import AgentFailed, WorldError, run_agent
from tests.worlds import rig

CONNECT = "python -S -c 'import socket; socket.create_connection((\"{}\", {}))'"


def run(script, **keys):
    program = {"instruction": script} if "image" in keys else rig.shell(script)
    return asyncio.run(run_agent(workspace=".", **program | keys))


@pytest.fixture
def ports():
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        yield one.getsockname()[1], two.getsockname()[1]


def test_an_agent_reaches_only_the_hosts_that_it_is_given(ports):
    first, second = (CONNECT.format("127.0.0.1", port) for port in ports)
    with pytest.raises(AgentFailed, match=r"refused.*add --allow-net HOST:PORT$"):
        run(first)
    run(f"{first}; ! {second}", network=[f"127.0.0.1:{ports[0]}"])
    run(second, network=True)
    with pytest.raises(AgentFailed, match=r"add --allow-net models\.invalid$"):
        run(CONNECT.format("models.invalid", 443))


def test_a_container_gets_all_hosts_or_none():
    with pytest.raises(ConfigError, match=r"whole network or none, not just a\.invalid"):
        run("", image="coder", network=["a.invalid"])
    rig.write(Path.cwd(), {"a.toml": 'repository_url = "a"\nprompt = ""\ncoder.image = "coder"'})
    Path("b.toml").write_text('world = "code"\nconfigs = "a.toml"')
    with pytest.raises(ConfigError, match="whole network or none"):
        runner.run("b.toml", allow_net=["a.invalid"])


@pytest.mark.parametrize("in_image", [False, True])
@pytest.mark.parametrize(
    ("script", "limit"),
    [
        ("busybox dd if=/dev/zero of=/dev/null bs=200M", {"max_memory_gib": 0.05}),
        ("for n in $(busybox seq 24); do sleep 60 & done; wait", {"max_processes": 20}),
        ("busybox dd if=/dev/zero of=$WHERE bs=1M count=60; sleep 60", {"max_disk_gib": 0.02}),
    ],
    ids=["memory", "processes", "disk"],
)
def test_passing_a_quota_is_the_agents_failure(request, in_image, script, limit):
    keys = {"image": request.getfixturevalue("image")} if in_image else {}
    with pytest.raises(AgentFailed, match=rf"\({next(iter(limit))}\)"):
        run(f"WHERE={'/' * in_image}large; {script}", timeout_seconds=30, **keys, **limit)


def test_tests_that_pass_a_quota_fail_if_the_patch_is_the_cause(repository):
    flood = "for n in $(seq 24); do sleep 60 & done; wait"
    coder = rig.shell(f"echo '{flood}' > calc.sh", max_processes=20)
    assert "(max_processes)" in rig.play(repository, coder=coder).last_result.info["reason"]
    with pytest.raises(WorldError, match=r"with the patch or without.*max_processes"):
        rig.play(repository, coder=coder, test_command=flood)


def test_an_experiment_and_its_flags_add_to_the_config_and_the_summary_records_all(
    repository, ports, tmp_path, monkeypatch
):
    monkeypatch.setenv("MODEL_NAME", "small")
    notes = rig.write(tmp_path, {"notes": ""}) / "notes"
    script = f"cat {notes}; {CONNECT.format('127.0.0.1', ports[0])}; test $MODEL_NAME; {rig.FIX}"
    config = f"""repository_url = "{repository}"\nprompt = ""
        test_command = 'sh tests/check.sh && test -z "$MODEL_NAME"'
        coder = {{ command = "sh -e ./coder", network = "a.invalid" }}"""
    experiment = 'world = "code"\nconfigs = "a.toml"\nisolation.variables = ["MODEL_*"]\n'
    files = {"a.toml": config, "coder": script, "b.toml": f"{experiment}budget.max_processes = 99"}
    rig.write(Path.cwd(), files)
    out, _ = rig.harness(
        "world", "run", "code", "--config", "a.toml", "--allow-env", "MODEL_NAME", status=3
    )
    assert f"--allow-read {notes}" in out
    runner.run("b.toml", allow_net=[host := f"127.0.0.1:{ports[0]}"], allow_read=[notes])
    (summary,) = runner.read_results("runs/b").summaries.values()
    given = {"network": ["a.invalid", host], "readable": [str(notes)], "variables": ["MODEL_*"]}
    assert summary.passed
    assert summary.allowed.items() >= {**given, "max_processes": 99, "max_disk_gib": 8}.items()


def test_under_selinux_our_mounts_are_labelled_and_the_users_files_are_not(tmp_path):
    def mounts(source):
        policy = Policy(readable={"/data": source}, writable={"/logs": tmp_path / "scratch/logs"})
        return Container(Engine("", frozenset(["selinux"]), tmp_path), "", (), (), policy)._mounts()

    ours = tmp_path / "scratch"
    assert mounts(ours / "a") == [
        f"--volume={ours}/a:/data:ro,z",
        f"--volume={ours}/logs:/logs:rw,z",
    ]
    assert mounts(tmp_path / "mine")[0] == "--security-opt=label=disable"
