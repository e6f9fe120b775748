import asyncio
import shlex
import subprocess
from pathlib import Path

import asyncssh
import pytest
from pydantic import ValidationError

from harness_rpc.worlds import WorldError
from harness_rpc.worlds.code import CodeConfig
from tests.worlds import rig
from tests.worlds.rig import FIX, play

TOKEN = "t0ken-of-the-test"


@pytest.mark.parametrize("ref", ["old", "v1", "short", "refs/pull/1/head", "main~1"])
def test_a_clone_has_its_past_and_nothing_later(repository, ref):
    base = rig.commit(repository, {"notes.txt": "two\n"})
    rig.git(repository, "branch", "old")
    rig.git(repository, "tag", "--annotate", "--message", "One", "v1")
    rig.git(repository, "update-ref", "refs/pull/1/head", base)
    past = rig.git(repository, "rev-list", "--objects", "--no-object-names", base).split()
    rig.commit(repository, {"calc.sh": "the answer"})
    rig.git(repository, "gc")
    script = "git fsck; git remote; git cat-file --batch-all-objects --batch-check='%(objectname)'"
    ref = base[:9] if ref == "short" else ref
    world = play(repository, script, checkout=ref, test_command=None)
    assert world.last_result.info["commit"] == base
    assert sorted(rig.said(world).split()) == sorted(past)


@pytest.mark.parametrize("in_address", [False, True])
def test_a_token_clones_over_http_and_shows_nowhere(repository, tmp_path, in_address):
    (tmp_path / "gitconfig").write_text(
        f"[credential]\nhelper = store --file {tmp_path}/work/saved"
    )
    with rig.git_over_http(tmp_path, TOKEN) as server:
        url = f"{server.url}/origin"
        keys = {"git_token": TOKEN, "workspace_dir": "kept"}
        if in_address:
            url, keys["git_token"] = url.replace("//", f"//me:{TOKEN}@"), None
        world = play(url, f"{FIX}; env > seen; cat .git/config /config.json >> seen", **keys)
    assert world.last_result.info["success"]
    assert any("remote-http" in line for line in server.command_lines)
    places = [*server.command_lines, rig.all_text(Path.cwd()), rig.all_text(world.output_dir)]
    assert TOKEN not in "".join([*places, repr(world.config)])


def test_a_wrong_token_fails_without_showing(repository, tmp_path):
    with rig.git_over_http(tmp_path, TOKEN) as server, pytest.raises(WorldError) as caught:
        play(f"{server.url}/origin", git_token="wrong-t0ken")
    assert "Authentication failed" in str(caught.value) and "t0ken" not in str(caught.value)


def test_a_token_never_travels_unencrypted():
    with pytest.raises(ValidationError, match="use https"):
        CodeConfig(
            repository_url="http://t0ken@git.invalid/a", prompt="", coder={"command": "true"}
        )


def test_ssh_takes_the_key_and_checks_the_hosts(repository):
    host, other, user = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(3))

    async def serve(session):
        command = ["git", "upload-pack", shlex.split(session.command)[1]]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        git = await asyncio.create_subprocess_exec(*command, **pipes)

        async def pass_requests():
            while chunk := await session.stdin.read(1 << 16):
                git.stdin.write(chunk)
            git.stdin.close()

        passing = asyncio.create_task(pass_requests())
        while chunk := await git.stdout.read(1 << 16):
            session.stdout.write(chunk)
        passing.cancel()
        session.exit(await git.wait())

    async def clone_thrice():
        allowed = asyncssh.import_authorized_keys(user.export_public_key().decode())
        keys = {"server_host_keys": [host], "authorized_client_keys": allowed}
        async with asyncssh.listen(
            "127.0.0.1", 0, process_factory=serve, encoding=None, **keys
        ) as server:
            port = server.get_port()

            def clone(known):
                hosts = known and f"[127.0.0.1]:{port} {known.export_public_key().decode()}"
                key = user.export_private_key().decode().replace("\n", "\r\n")
                url, script = f"ssh://git@127.0.0.1:{port}{repository}", f"{FIX}; ! env | grep SSH"
                return asyncio.to_thread(play, url, script, git_ssh_key=key, git_known_hosts=hosts)

            assert (await clone(host)).last_result.info["success"]
            for known in (other, None):
                with pytest.raises(WorldError, match="Host key verification failed"):
                    await clone(known)

    asyncio.run(clone_thrice())


@pytest.mark.parametrize("key", ["repository_url", "checkout"])
@pytest.mark.parametrize("text", ["--upload-pack=touch sprung", "--upload-pack=touch sprung;:"])
def test_a_leading_dash_stays_text(repository, tmp_path, key, text):
    with pytest.raises(WorldError, match="can't clone"):
        play(repository, **{key: text})
    assert list(tmp_path.rglob("sprung")) == []


def test_a_missing_branch_is_named(repository):
    with pytest.raises(WorldError, match=r"can't clone 'master'.*not found"):
        play(repository, checkout="master")


def pin(repository, path, url, commit):
    rig.git(repository, "update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    (repository / path).mkdir(parents=True)
    return rig.commit(repository, {".gitmodules": f'[submodule "a.b"]\npath={path}\nurl={url}\n'})


def test_coder_and_tests_get_each_submodule_at_its_commit(repository, tmp_path):
    for name in ("outer", "inner"):
        rig.git(tmp_path, "init", name)
    pin(tmp_path / "outer", "deep", "../inner", rig.commit(tmp_path / "inner", {"file": "old\n"}))
    rig.commit(tmp_path / "inner", {"file": "later\n"})
    base = pin(repository, "vendor/lib", "../outer", rig.git(tmp_path / "outer", "rev-parse", "@"))
    file = "vendor/lib/deep/file"
    script = f"git fsck; git status --short; cat {file}; echo new > {file}"
    world = play(repository, script, test_command=f"grep new {file}", workspace_dir="kept")
    info = world.last_result.info
    assert (info["success"], info["commit"], info["changed"]) == (True, base, [file])
    assert rig.said(world) == "old\n" and rig.git("kept", "status", "--short") == ""

    (tmp_path / "inner").rename(tmp_path / "gone")
    with pytest.raises(WorldError, match=r"submodule 'deep'.*submodules = false"):
        play(repository)
    assert play(repository, submodules=False).last_result.info["success"]


def test_a_remote_repositorys_submodule_is_no_folder_of_this_machine(repository, tmp_path):
    rig.git(tmp_path, "init", "mine")
    pin(repository, "lib", tmp_path / "mine", rig.commit(tmp_path / "mine", {"diary": ""}))
    with rig.git_over_http(tmp_path, TOKEN) as server, pytest.raises(WorldError, match="allowed"):
        play(f"{server.url}/origin", git_token=TOKEN)
