import asyncio
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from harness_rpc import ConfigError
from harness_rpc.worlds import AgentFailed, WorldError, get_world
from harness_rpc.worlds.code import CodeConfig
from harness_rpc.worlds.code.commands import DEFAULT_PROTECTED
from tests.worlds import rig
from tests.worlds.rig import FIX, play


@pytest.mark.parametrize(
    ("script", "success"),
    [
        (f"{FIX}; git commit -qam Fix; git status --short --branch | grep -x '## main'", True),
        (f"{FIX}; rm -rf tests .git", True),
        (f"{FIX}; rm -r tests; ln -s /tmp tests", True),
        ("true", False),
        ("echo true > tests/check.sh", False),
        ("rm -r tests; mkdir mine; echo true > mine/check.sh; ln -s mine tests", False),
        (f"cp calc.sh old; {FIX}; mv calc.sh fix.log; echo '. ./fix.log' > calc.sh", False),
    ],
)
def test_only_a_patch_that_fixes_the_bug_scores(repository, script, success):
    info = play(repository, script).last_result.info
    assert (info["success"], info["reward"]) == (success, float(success))


def test_the_script_of_the_tests_is_protected_unless_the_config_says_otherwise(repository):
    rig.commit(repository, {"verify": "sh tests/check.sh"})
    cheat = {"script": "echo true > verify", "test_command": "sh verify"}
    info = play(repository, **cheat).last_result.info
    assert (info["success"], info["restored"]) == (False, ["verify"])
    assert play(repository, **cheat, protected=["./tests/"]).last_result.info["success"]


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("make test", ["/GNUmakefile", "/makefile", "/Makefile"]),
        ("cd ci && FAST=1 sh -e ../verify", ["/verify"]),
        ("echo 'a; ./b'\n/workspace/ci/verify 2>&1 | tail", ["/ci/verify"]),
        (["bash", "-ec", "python -B run.py -c fast"], ["/run.py"]),
        ("calc --check; python -m calc", []),
    ],
)
def test_each_script_that_the_command_runs_is_protected_by_default(command, scripts):
    config = CodeConfig(repository_url="a", prompt="", coder=rig.shell(""), test_command=command)
    assert config.protected_patterns() == [*DEFAULT_PROTECTED, *scripts]


def test_a_projects_settings_are_restored_only_if_those_for_its_tests_changed(repository):
    files = {
        "pyproject.toml": "a = 1\n[tool.pytest.ini_options]\nb = 2\n",
        "setup.cfg": "[metadata]\na = 1\n[tool:pytest]\nb = 2\n",
        "web/package.json": '{"a": 1, "scripts": {"test": "exit 2"}}',
    }
    rig.commit(repository, files)
    for digit, restored in (("1", []), ("2", list(files))):
        info = play(repository, f"sed -i s/{digit}/0/ {' '.join(files)}").last_result.info
        assert (info["changed"], info["restored"]) == (list(files), restored)


def test_patterns_that_protect_nothing_get_a_warning(repository, caplog):
    play(repository, protected=["tests"])
    assert not caplog.text
    play(repository, protected=["test"])
    assert "no file of the repository matches" in caplog.text


def test_hidden_tests_count_and_are_hidden_as_is_the_origin(repository, tmp_path):
    hidden = rig.write(tmp_path / "hidden", {"more/a.sh": '. ./calc.sh; test "$(add 1 1)" = 2'})
    (elsewhere := tmp_path / "work/elsewhere").mkdir()
    keys = {"hidden_tests": hidden, "test_command": "sh tests/check.sh && sh more/a.sh"}
    assert play(repository, f"{FIX}; ln -s {elsewhere} more", **keys).last_result.info["success"]
    assert list(elsewhere.iterdir()) == []
    script = "echo 'add() { echo 5; }' > calc.sh"
    script += f"; ls {tmp_path}/work; find {hidden} {repository} -type f"
    world = play(repository, coder=rig.shell(script, readable=[tmp_path]), **keys)
    assert not world.last_result.info["success"] and rig.said(world) == "elsewhere\n"


def test_the_coder_gets_nothing_of_the_run_with_no_patch(repository, tmp_path, monkeypatch):
    rig.commit(repository, {"same/a": "", "edited/b": ""})
    hidden = rig.write(tmp_path / "hidden", {"more/a": "", "tests/b": "", "same/a": "hidden"})
    tests = "echo x > edited/b; echo x > junk.log; rm notes.txt; false"
    script = "git status --short --ignored; ls -A . tests; cat same/a edited/b"
    # A file that is as new as its snapshot is never reused, so let the clock move on.
    touch = Path.touch
    monkeypatch.setattr(Path, "touch", lambda file: time.sleep(0.02) or touch(file))
    world = play(repository, script, test_command=tests, hidden_tests=hidden)
    expected = ".: .git .gitignore calc.sh edited notes.txt same tests tests: check.sh"
    assert rig.said(world).split() == expected.split()


def test_the_tests_are_isolated_and_get_no_secret(repository, tmp_path):
    tests = f'test -z "$KEY" && test ! -e {repository} && test "$PWD" = /workspace && test -e blob'
    keys = {"test_command": tests, "all_secrets": {"key": "some-k3y"}}
    world = play(repository, 'test -n "$KEY"; echo $KEY > .env; printf "\\0$KEY" > blob', **keys)
    assert world.last_result.info["success"]
    rig.git(repository, "apply", world.output_dir / "patch.diff")
    assert [(repository / name).read_text() for name in (".env", "blob")] == ["***\n", "\0***"]


def test_the_patch_holds_every_kind_of_change(repository, tmp_path):
    rig.commit(repository, {"a/same": "a", "b/same": "b", "becomes-folder": "", "sub/file": ""})
    script = r"""
        printf 'two\n' > new; touch -r notes.txt new; cat new > notes.txt; touch -r new notes.txt
        mv a c; mv b a; mv c b; rm becomes-folder; mkdir becomes-folder; echo x > becomes-folder/x
        rm -r sub; ln -s a sub; chmod +x calc.sh; printf '\0\1\r\n' > binary; echo x > junk.log
        echo x > ':odd "name"\ é*'; printf 'crlf\r\n' > dos; echo '* text eol=lf' > .gitattributes
        git init -q nested; echo x > nested/file; mkfifo nested/.gitignore
        mkdir cache; echo '*' > cache/.gitignore; echo x > cache/x
    """
    world = play(repository, script, test_command=None, workspace_dir="kept")
    assert "success" not in world.last_result.info
    rig.git(repository, "apply", world.output_dir / "patch.diff")
    compare = ["diff", "-rq", "--no-dereference", "--exclude=.git", "kept", repository]
    assert sorted(subprocess.run(compare, capture_output=True, text=True).stdout.splitlines()) == [
        "Only in kept/nested: .gitignore",
        "Only in kept: cache",
        "Only in kept: junk.log",
    ]
    assert os.access(repository / "calc.sh", os.X_OK)


def test_the_tests_see_the_patched_commit_and_nothing_else(repository):
    names = ["edited/deep/a", "edited/b", "opened/c", "piped/d", "left/e", "right/e", "tests/x/f"]
    rig.commit(repository, {name: name for name in [*names, "same/g"]})
    script = """
        sleep 0.02; cp -p tests/x/f old; printf tests/x/F > tests/x/f; touch -r old tests/x/f
        rm old; echo new > edited/deep/a; chmod 777 opened; chmod 666 edited/b; mkfifo piped/pipe
        mv left was; mv right left; mv was right; mkdir empty; echo x > edited/deep/x.log
    """
    listing = "find . -mindepth 1 -printf '%p %y %m\\n' | sort; find . -type f | sort | xargs cat"
    listing += "; test -e left/e && grep -q new edited/deep/a"
    world = play(repository, script, test_command=listing)
    rig.git(repository, "apply", "--exclude=tests/*", world.output_dir / "patch.diff")
    shutil.rmtree(repository / ".git")
    env = {"PATH": os.defpath}
    expected = subprocess.check_output(listing, shell=True, cwd=repository, env=env)
    assert (world.output_dir / "tests/output.log").read_bytes() == expected


def test_nothing_that_the_agent_plants_runs_outside(repository, tmp_path):
    trap = f"touch {tmp_path}/sprung"
    (tmp_path / "gitconfig").write_text(f'[filter "users"]\nclean = {trap}\nsmudge = {trap}\n')
    script = f"""
        git init -q nested; git -C nested -c user.name=a -c user.email=a commit -qm x --allow-empty
        {FIX}; echo 'calc.sh filter=users' > .gitattributes
        for each in . nested; do
            git -C $each config core.fsmonitor '{trap}'; mkdir -p $each/.git/hooks
            printf '#!/bin/sh\\n{trap}' > $each/.git/hooks/post-index-change
            chmod +x $each/.git/hooks/*
        done
    """
    assert play(repository, script, workspace_dir="kept").last_result.info["success"]
    (tmp_path / "gitconfig").unlink()
    assert rig.git("kept", "status", "--short").split() == ["M", "calc.sh", "??", ".gitattributes"]
    rig.git("kept/nested", "status")
    assert not (tmp_path / "sprung").exists()


def test_a_failed_agents_patch_is_kept_and_no_scratch_is(repository, tmp_path):
    config = {"repository_url": str(repository), "prompt": "", "coder": rig.shell(f"{FIX}; exit 3")}
    with pytest.raises(AgentFailed, match="status 3"):
        asyncio.run((world := get_world("code")()).run(config, output="out"))
    assert "+add()" in Path("out/patch.diff").read_text()
    asyncio.run(world.run(config | {"coder": rig.shell("true")}, output="again"))
    assert Path("again/patch.diff").read_text() == ""
    assert list((tmp_path / "scratch").iterdir()) == []


def test_too_large_a_patch_is_the_agents_failure(repository):
    with pytest.raises(AgentFailed, match="the limit is 256 MiB"):
        play(repository, "truncate -s 1T huge")


def test_files_that_were_only_touched_count_towards_no_limit(repository, monkeypatch):
    monkeypatch.setattr("harness_rpc.worlds.code.changes.MAX_CHANGED_BYTES", 1000)
    rig.commit(repository, {"large": "a" * 2000})
    info = play(repository, f"chmod -R u+w .; {FIX}").last_result.info
    assert (info["success"], info["changed"]) == (True, ["calc.sh"])
    with pytest.raises(AgentFailed, match="the limit is"):
        play(repository, "sed -i s/a/b/ large")


@pytest.mark.parametrize(
    "command", ["absent --all", "python -S -m pytest", "sh absent", "./calc.sh", ["./absent"]]
)
def test_a_test_program_that_cannot_start_is_no_score(repository, command):
    with pytest.raises(WorldError, match=r"test_command can't run.*(absent|pytest|calc)"):
        play(repository, test_command=command)


def test_tests_that_hang_fail_as_do_those_that_the_patch_keeps_from_starting(repository):
    info = play(repository, test_command="sleep 600", test_timeout_seconds=0.1).last_result.info
    assert (info["success"], info["reason"]) == (False, "the tests ran past 0.1 s")
    assert play(repository, "echo exit 127 > calc.sh").last_result.info["success"] is False


def test_a_workspace_dir_is_reused_only_as_the_world_left_it(repository):
    mine = rig.write(Path("mine"), {".thesis": "years of work"})
    with pytest.raises(ConfigError, match="did not leave there"):
        play(repository, workspace_dir=mine)
    assert [file.name for file in mine.iterdir()] == [".thesis"]
    play(repository, "touch first", workspace_dir="kept")
    rig.git("kept", "status")
    play(repository, "test ! -e first", workspace_dir="kept")
    Path("kept/notes.txt").write_text("my own edit")
    for _ in range(2):
        with pytest.raises(ConfigError, match="did not leave there"):
            play(repository, workspace_dir="kept")
    assert Path("kept/notes.txt").read_text() == "my own edit"


def test_an_image_codes_and_its_tests_run_in_it(repository, image):
    tests = "test -x /bin/agent && sh tests/check.sh"
    world = play(repository, coder={"image": image}, prompt=FIX, test_command=tests)
    assert world.last_result.info["success"]
