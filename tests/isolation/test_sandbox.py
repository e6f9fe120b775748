import os
import socket
import subprocess
import sys

import pytest

from harness_rpc.isolation import sandbox
from harness_rpc.isolation.policy import SYSTEM, Policy


def run(argv, **policy):
    box = sandbox.Sandbox(argv, Policy(**policy), stdout=subprocess.PIPE, text=True)
    output, _ = box.process.communicate()
    box.stop()
    return subprocess.CompletedProcess(argv, box.process.returncode, output)


def shell(script, **policy):
    return run(["/bin/sh", "-c", script], **policy)


def test_bubblewrap_works_here():
    assert sandbox.problem() is None


def test_a_missing_bubblewrap_is_answered_with_its_install_command(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "apt-get install bubblewrap" in sandbox.problem.__wrapped__()


def test_the_longest_path_decides(tmp_path):
    (tmp_path / "secret/notes").mkdir(parents=True)
    for name in ("open", "key", "secret/answer"):
        (tmp_path / name).write_text(f"{name}\n")
    done = shell(
        "cat open key secret/answer; echo x > open; echo kept > secret/notes/new",
        readable=[*SYSTEM, tmp_path, tmp_path / "absent"],
        writable=[tmp_path / "secret/notes"],
        hidden=[tmp_path / "secret", tmp_path / "key", tmp_path / "absent"],
        cwd=tmp_path,
    )
    assert done.stdout == (tmp_path / "open").read_text() == "open\n"
    assert (tmp_path / "secret/notes/new").read_text() == "kept\n"


def test_a_hidden_folder_is_hidden_under_each_of_its_names(tmp_path):
    (tmp_path / "secret").mkdir()
    (tmp_path / "secret/answer").touch()
    done = shell(
        "find /one /two -type f && echo looked",
        writable={"/one": tmp_path, "/two": tmp_path},
        hidden=[tmp_path / "secret"],
    )
    assert done.stdout == "looked\n"


def test_with_all_readable_other_processes_and_their_scratch_files_stay_unseen(tmp_path):
    done = shell(f"ls -d {tmp_path} /proc/{os.getpid()} /usr", readable=["/", "/bin"])
    assert done.stdout == "/usr\n"


def test_the_systems_secrets_are_hidden_even_from_root():
    done = shell("test -e /etc/shadow && cat /etc/shadow; echo $?")
    assert done.stdout == ("0\n" if os.access("/etc/shadow", os.R_OK) else "1\n")


@pytest.mark.parametrize("network", [False, True])
def test_the_network_is_kept_only_on_request(network):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; socket.create_connection({server.getsockname()})"
        done = run(
            [sys.executable, "-S", "-c", code],
            readable=[*SYSTEM, sys.prefix, sys.base_prefix],
            network=network,
        )
        assert (done.returncode == 0) == network
